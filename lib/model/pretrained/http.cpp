#include "model/pretrained/http.h"

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <utility>

#include "base/files.h"
#include "base/liveness.h"
#include "base/stop_signal.h"
#include "base/text.h"

namespace dnv2::pretrained {
namespace {

// Finds the CA certificates. libcurl's built-in path is wrong once the program has been moved.
const char* certificate_bundle() {
  for (const char* variable : {"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"}) {
    if (const char* path = std::getenv(variable); path != nullptr && *path != '\0') return path;
  }
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (std::error_code ignored; std::filesystem::exists(path, ignored)) return path;
  }
  return nullptr;
}

std::size_t append_to_body(char* bytes, std::size_t /*one*/, std::size_t count, void* body) {
  static_cast<std::string*>(body)->append(bytes, count);
  return count;
}

// libcurl's progress callback. A silent server is not a stall, since libcurl's timeout ends it.
int on_tick(void* /*unused*/, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  note_progress();
  return requested_stop() != 0 ? 1 : 0;
}

void configure(CURL* curl, const HttpRequest& request, std::string& body) {
  const long timeout = request.timeout.count();
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, CURLOPT_NOBODY, request.headers_only ? 1L : 0L);
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "detectnet_v2");
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, timeout);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, timeout);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_MAXFILESIZE_LARGE, static_cast<curl_off_t>(request.most_bytes));
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, append_to_body);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &body);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_tick);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  if (const char* bundle = certificate_bundle()) curl_easy_setopt(curl, CURLOPT_CAINFO, bundle);
  curl_easy_setopt(curl, CURLOPT_CAPATH, std::getenv("SSL_CERT_DIR"));
  if (!request.bearer_token.empty()) {
    curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, request.bearer_token.c_str());
  }
}

HttpResponse response_of(CURL* curl, std::string body) {
  HttpResponse response{.body = std::move(body)};
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &response.status);
  long redirects = 0;
  curl_easy_getinfo(curl, CURLINFO_REDIRECT_COUNT, &redirects);
  for (int hop = 0; hop <= redirects; ++hop) {
    curl_header* header = nullptr;
    while ((header = curl_easy_nextheader(curl, CURLH_HEADER, hop, header)) != nullptr) {
      response.headers.emplace(ascii_lower(header->name), header->value);
    }
  }
  return response;
}

}  // namespace

HttpResponse http_get(const HttpRequest& request) {
  std::array<char, CURL_ERROR_SIZE> detail{};
  std::string body;
  const std::unique_ptr<CURL, void (*)(CURL*)> curl(curl_easy_init(), curl_easy_cleanup);
  if (!curl) throw Error("libcurl cannot start");
  configure(curl.get(), request, body);
  curl_easy_setopt(curl.get(), CURLOPT_ERRORBUFFER, detail.data());

  const CURLcode result = curl_easy_perform(curl.get());
  if (result == CURLE_OK) return response_of(curl.get(), std::move(body));
  if (result == CURLE_ABORTED_BY_CALLBACK) throw Interrupted("The download", requested_stop());
  if (result == CURLE_FILESIZE_EXCEEDED) {
    throw InputError("the file is larger than the limit of {} MiB", request.most_bytes / kMebibyte);
  }
  const char* reason = detail[0] != '\0' ? detail.data() : curl_easy_strerror(result);
  constexpr std::array kConnectionErrors = {CURLE_PARTIAL_FILE, CURLE_GOT_NOTHING,
                                            CURLE_SEND_ERROR,   CURLE_RECV_ERROR,
                                            CURLE_HTTP2,        CURLE_HTTP2_STREAM};
  const bool went_silent = result == CURLE_OPERATION_TIMEDOUT && !body.empty();
  if (went_silent || std::ranges::count(kConnectionErrors, result) > 0)
    throw BrokenConnection("{}", reason);
  const bool is_distrusted =
      result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE;
  throw Error("{}{}", reason,
              is_distrusted ? "; set CURL_CA_BUNDLE to the certificates to trust" : "");
}

}  // namespace dnv2::pretrained
