// One HTTP download, through libcurl.
#pragma once

#include <chrono>
#include <cstddef>
#include <map>
#include <string>

#include "base/error.h"

namespace dnv2::pretrained {

struct HttpRequest {
  std::string url;
  // The access token, which is not sent to another host after a redirect.
  std::string bearer_token;
  // How long to wait for a connection, or for a server that sends nothing.
  std::chrono::seconds timeout;
  std::size_t most_bytes = 0;
  bool headers_only = false;
};

struct HttpResponse {
  long status = 0;
  // The response's headers by lower-case name, redirects included. The first of a name is kept.
  std::map<std::string, std::string, std::less<>> headers;
  std::string body;
};

// Thrown when a connection breaks after the server was reached, so that a retry may succeed.
class BrokenConnection : public Error {
 public:
  using Error::Error;
};

// Sends a request, following redirects and reporting progress to the watchdog. Throws Error if no
// complete response arrives, and Interrupted on a stop signal.
HttpResponse http_get(const HttpRequest& request);

}  // namespace dnv2::pretrained
