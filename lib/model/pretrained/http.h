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
  std::string bearer_token;      // not passed on to another host that a redirect leads to
  std::chrono::seconds timeout;  // with a server that says nothing
  std::size_t most_bytes = 0;
  bool headers_only = false;
};

struct HttpResponse {
  long status = 0;
  // By lower-case name. Those of a redirect are included, and the first of a name counts.
  std::map<std::string, std::string, std::less<>> headers;
  std::string body;
};

// The server was reached, so another try may succeed.
class BrokenConnection : public Error {
 public:
  using Error::Error;
};

// Follows redirects, and notes progress all the while. Throws Error if no whole answer comes,
// and Interrupted on a signal.
HttpResponse http_get(const HttpRequest& request);

}  // namespace dnv2::pretrained
