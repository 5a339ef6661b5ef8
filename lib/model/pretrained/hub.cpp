#include "model/pretrained/hub.h"

#include <fmt/ranges.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <fstream>
#include <optional>
#include <regex>
#include <string>
#include <string_view>
#include <thread>

#include "base/error.h"
#include "base/file_lock.h"
#include "base/files.h"
#include "base/liveness.h"
#include "base/log.h"
#include "base/stop_signal.h"
#include "base/text.h"
#include "model/graph/limits.h"
#include "model/pretrained/http.h"

namespace dnv2::pretrained {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kHubScheme = "hf://";
constexpr std::string_view kDefaultEndpoint = "https://huggingface.co";
constexpr const char* kCommitHeader = "x-repo-commit";
constexpr int kDefaultTimeoutSeconds = 30;
constexpr int kMostTries = 4;
constexpr Seconds kFirstPause{0.5};  // the wait before a retry, which doubles each time

struct HubAddress {
  std::string owner;
  std::string name;
  std::string revision = "main";
  std::string file = "model.safetensors";
};

// Returns whether a word is safe in a URL without escaping, and as a path component in the cache.
bool is_plain_word(std::string_view word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.';
  };
  return !word.empty() && !word.starts_with('.') && std::ranges::all_of(word, is_plain);
}

// Removes the text up to `separator` from `rest`, and returns it.
std::string_view take_until(char separator, std::string_view& rest) {
  const std::string_view taken = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(taken.size() + 1, rest.size()));
  return taken;
}

HubAddress parse_address(std::string_view text) {
  std::string_view rest = text.substr(kHubScheme.size());
  HubAddress address{.owner = std::string(take_until('/', rest))};
  std::string_view repository = take_until('/', rest);
  address.name = take_until('@', repository);
  if (!repository.empty()) address.revision = repository;
  if (!rest.empty()) address.file = rest;

  bool is_valid = is_plain_word(address.owner) && is_plain_word(address.name) &&
                  is_plain_word(address.revision) && !address.file.ends_with('/');
  while (!rest.empty()) is_valid &= is_plain_word(take_until('/', rest));
  if (!is_valid) {
    throw InputError(
        "{}: not of the form hf://OWNER/NAME[@REVISION][/FILE], as hf://timm/resnet18.a1_in1k is",
        text);
  }
  return address;
}

bool is_commit(std::string_view text) {
  return text.size() == 40 && text.find_first_not_of("0123456789abcdef") == text.npos;
}

// Returns the first word of a file, or an empty string if the file cannot be read.
std::string first_word_of(const fs::path& file) {
  std::string word;
  std::ifstream(file) >> word;
  return word;
}

std::optional<std::string> variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

bool is_switched_on(const char* name) {
  const std::string value = ascii_lower(variable(name).value_or(""));
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

std::optional<fs::path> path_variable(const char* name) {
  const std::optional<std::string> value = variable(name);
  if (value && value->starts_with("~/")) return variable("HOME").value_or("~") + value->substr(1);
  return value;
}

std::optional<fs::path> hub_home() {
  if (auto home = path_variable("HF_HOME")) return home;
  if (const auto caches = path_variable("XDG_CACHE_HOME")) return *caches / "huggingface";
  if (const auto home = path_variable("HOME")) return *home / ".cache/huggingface";
  return std::nullopt;
}

fs::path cache_folder() {
  if (const auto cache = path_variable("HF_HUB_CACHE")) return *cache;
  if (const auto cache = path_variable("HUGGINGFACE_HUB_CACHE")) return *cache;
  if (const auto home = hub_home()) return *home / "hub";
  throw InputError("there is no home folder to keep downloads in; set HF_HOME");
}

std::string hub_token() {
  if (is_switched_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")) return "";
  if (const auto token = variable("HF_TOKEN")) {
    return token->substr(0, token->find_first_of("\r\n"));
  }
  if (const auto file = path_variable("HF_TOKEN_PATH")) return first_word_of(*file);
  const std::optional<fs::path> home = hub_home();
  return home ? first_word_of(*home / "token") : "";
}

HttpRequest request_for(const HubAddress& address) {
  std::string endpoint = variable("HF_ENDPOINT").value_or(std::string(kDefaultEndpoint));
  if (endpoint.ends_with('/')) endpoint.pop_back();
  const std::string timeout = variable("HF_HUB_DOWNLOAD_TIMEOUT").value_or("");
  int seconds = kDefaultTimeoutSeconds;
  std::from_chars(timeout.data(), timeout.data() + timeout.size(), seconds);
  return {.url = fmt::format("{}/{}/{}/resolve/{}/{}", endpoint, address.owner, address.name,
                             address.revision, address.file),
          .bearer_token = hub_token(),
          .timeout = std::chrono::seconds(std::max(seconds, 1)),
          .most_bytes = graph::kMaxFileBytes};
}

std::string sha256_of(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

// Returns the reason if a response failed in a way that a retry might fix.
std::optional<std::string> transient_failure(HttpResponse& response) {
  if (response.status == 429 || response.status >= 500) {
    return fmt::format("HTTP {}", response.status);
  }
  if (response.status != 200) return std::nullopt;
  const std::string& size = response.headers["x-linked-size"];
  if (!size.empty() && size != std::to_string(response.body.size())) {
    return fmt::format("{} of {} bytes came", response.body.size(), size);
  }
  // For a small file, the ETag is a shorter Git hash instead of a SHA-256, and is not checked.
  std::smatch tag;
  if (std::regex_search(response.headers["x-linked-etag"], tag, std::regex("[0-9a-f]{64}")) &&
      tag.str() != sha256_of(response.body)) {
    return "what came does not have the SHA-256 that the hub names";
  }
  return std::nullopt;
}

// One file of the hub, and its place in the cache. CACHE/models--OWNER--NAME contains
// snapshots/COMMIT/FILE, and refs/REVISION, which holds a commit hash.
class HubFile {
 public:
  explicit HubFile(const std::string& source)
      : source_(source),
        address_(parse_address(source)),
        repository_(cache_folder() / fmt::format("models--{}--{}", address_.owner, address_.name)) {
  }

  fs::path fetch() const {
    if (const auto path = find_in_cache()) return *path;
    if (is_switched_on("HF_HUB_OFFLINE")) {
      throw InputError("{} is not in {}, and HF_HUB_OFFLINE forbids downloading it", source_,
                       repository_.parent_path().string());
    }
    log::info("Downloading {} to {}", source_, repository_.string());
    // The lock is not needed for correctness; it saves other ranks from downloading the file too.
    const fs::path locks = repository_.parent_path() / ".locks" / repository_.filename();
    create_folder(locks);
    const FileLock lock(locks / "detectnet_v2.lock", "download it");
    if (const auto path = find_in_cache()) return *path;
    return store(download());
  }

 private:
  fs::path snapshot(const std::string& commit) const {
    return repository_ / "snapshots" / commit / address_.file;
  }
  fs::path reference() const { return repository_ / "refs" / address_.revision; }

  std::optional<fs::path> find_in_cache() const {
    const std::string commit =
        is_commit(address_.revision) ? address_.revision : first_word_of(reference());
    std::error_code ignored;
    if (is_commit(commit) && fs::is_regular_file(snapshot(commit), ignored)) {
      return snapshot(commit);
    }
    return std::nullopt;
  }

  HttpResponse ask() const {
    HttpRequest request = request_for(address_);
    HttpResponse response = http_get(request);
    // Some mirrors name the commit only in reply to HEAD, which the hub's own clients send.
    if (response.status == 200 && !response.headers.contains(kCommitHeader)) {
      request.headers_only = true;
      response.headers.merge(http_get(request).headers);
    }
    return response;
  }

  HttpResponse download() const {
    Seconds pause = kFirstPause;
    for (int tries = 1;; ++tries, pause *= 2) {
      std::optional<std::string> failure;
      try {
        HttpResponse response = ask();
        failure = transient_failure(response);
        if (!failure) return response;
      } catch (const BrokenConnection& broken) {
        failure = broken.what();
      } catch (const Interrupted&) {
        throw;
      } catch (const InputError& error) {
        throw InputError("{}: {}", source_, error.what());
      } catch (const Error& error) {
        fail(error.what());
      }
      if (tries == kMostTries) fail(*failure);
      log::info("The download failed ({}); trying again in {:g} s", *failure, pause.count());
      const StallTimerPause not_a_stall;
      std::this_thread::sleep_for(pause);
    }
  }

  [[noreturn]] void fail(std::string_view reason) const {
    throw Error(
        "{}: cannot download: {}. Try again, check HF_ENDPOINT and the proxy, or fetch {} by other "
        "means and give its path",
        source_, reason, address_.file);
  }

  fs::path store(HttpResponse response) const {
    // The hub answers 401 for a repository that does not exist, too.
    if (response.status == 401 || response.status == 403 || response.status == 404) {
      throw InputError(
          "{}: the hub has no {} to give at this address (HTTP {}). Check the spelling or, for a "
          "private or gated model, HF_TOKEN",
          source_, address_.file, response.status);
    }
    if (response.status != 200) fail(fmt::format("HTTP {}", response.status));
    // Without this check, a proxy's login page would be cached for ever.
    const std::string& commit = response.headers[kCommitHeader];
    if (!is_commit(commit)) fail("the answer names no commit, so it is not a hub's");
    write_file(snapshot(commit), response.body);
    if (!is_commit(address_.revision)) write_file(reference(), commit);
    return snapshot(commit);
  }

  std::string source_;
  HubAddress address_;
  fs::path repository_;
};

}  // namespace

fs::path local_file(const fs::path& source) {
  return source.string().starts_with(kHubScheme) ? HubFile(source).fetch() : source;
}

}  // namespace dnv2::pretrained
