// Package leadline holds Leadline's generated gRPC stubs, in leadline/v1, and an example.
// Run "go generate" first; it needs protoc.
package leadline

//go:generate go build -o bin/ tool
//go:generate sh -c "PATH=$DOLLAR(pwd)/bin:$DOLLAR{PATH} protoc -I ../../proto -I ../cpp --go_out=module=leadline:. --go-grpc_out=module=leadline:. ../../proto/leadline/v1/*.proto ../cpp/reactor.proto"
