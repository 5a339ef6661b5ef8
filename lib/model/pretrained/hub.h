// Downloads files from the Hugging Face hub, into the cache that the hub's own clients use.
#pragma once

#include <filesystem>

namespace dnv2::pretrained {

// Returns the cached path of hf://OWNER/NAME[@REVISION][/FILE], downloading the file if needed. Any
// other `source` is returned unchanged. Any number of processes may call this at once.
// Throws InputError if the hub has no such file or denies access, and Error if it is unreachable.
std::filesystem::path local_file(const std::filesystem::path& source);

}  // namespace dnv2::pretrained
