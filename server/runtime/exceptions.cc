#include "server/runtime/exceptions.h"

#include <exception>
#include <new>
#include <string>

namespace leadline::server {

absl::Status CatchExceptions(absl::FunctionRef<absl::Status()> work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("the server ran out of memory; send less at a time");
  } catch (const std::exception& error) {
    return absl::InternalError(std::string("a fault in Leadline: ") + error.what());
  } catch (...) {
    return absl::InternalError("a fault in Leadline");
  }
}

}  // namespace leadline::server
