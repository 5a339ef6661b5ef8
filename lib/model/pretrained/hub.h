// Files of the Hugging Face hub, kept in the cache that its own clients use.
#pragma once

#include <filesystem>

namespace dnv2::pretrained {

// `source` itself, unless it is hf://OWNER/NAME[@REVISION][/FILE]. Then the file's place in the
// cache, to which it is downloaded if it is not there yet. Any number of processes may ask at once.
// Throws InputError if the hub has no such file to give, and Error if the hub cannot be reached.
std::filesystem::path local_file(const std::filesystem::path& source);

}  // namespace dnv2::pretrained
