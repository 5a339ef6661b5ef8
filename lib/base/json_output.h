// The one document that --json puts on standard output, however the command ends. Without --json
// these functions do nothing. They are thread-safe, since a watchdog may end the process.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string_view>

namespace dnv2 {

using Json = nlohmann::ordered_json;

namespace json_output {

// Keeps standard output for the document, and sends all else that is written there to standard
// error, including the output of child processes.
void begin(std::string_view command);

void set_result(const Json& result);
void set_error(std::string_view message);

// Prints the document. Later calls print nothing.
void finish(int exit_status);

}  // namespace json_output
}  // namespace dnv2
