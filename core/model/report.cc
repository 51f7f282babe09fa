#include "core/model/report.h"

#include "core/base/status.h"
#include "core/data/table_proto.h"

namespace leadline {

absl::Status AddTable(const std::string& name, std::vector<Column> columns, v1::Report& report) {
  ASSIGN_OR_RETURN(const Table table, Table::Of(std::move(columns)));
  (*report.mutable_tables())[name] = TableToProto(table);
  return absl::OkStatus();
}

}  // namespace leadline
