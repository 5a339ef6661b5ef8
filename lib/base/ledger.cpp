#include "base/ledger.h"

#include <algorithm>
#include <iomanip>
#include <ranges>
#include <sstream>
#include <utility>

#include "base/digest.h"
#include "base/error.h"

namespace dnv2 {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kLedgerName = ".detectnet_v2-files";
constexpr Seconds kLedgerLockTimeout{60};

// A ledger line is: VERB DIGEST "AUTHOR" "NAME". "writing" is logged before a file is renamed into
// place and "wrote" after, so that after a crash in between the author owns either version.
constexpr std::string_view kWillWrite = "writing";
constexpr std::string_view kWrote = "wrote";

std::string ledger_line(std::string_view verb, std::uint64_t digest, const std::string& author,
                        const std::string& name) {
  std::ostringstream line;
  line << verb << ' ' << std::hex << digest << ' ' << std::quoted(author) << ' '
       << std::quoted(name) << '\n';
  return line.str();
}

// Returns a file's type without following a symbolic link, since only the user creates links.
fs::file_type type_of(const fs::path& path) {
  std::error_code absent;
  return fs::symlink_status(path, absent).type();
}

bool is_absent(const fs::path& path) { return !fs::exists(fs::file_status(type_of(path))); }

bool has_content(const fs::path& path, std::uint64_t digest) {
  return type_of(path) == fs::file_type::regular && digest_of_file(path) == digest;
}

}  // namespace

Ledger::Ledger(fs::path folder, std::string author, std::string remedy, Durability durability)
    : folder_(std::move(folder)),
      file_(folder_ / kLedgerName),
      author_(std::move(author)),
      remedy_(std::move(remedy)),
      durability_(durability),
      claims_(read_claims()) {
  for (const auto& [name, authors] : claims_) {
    if (authors.contains(author_)) latest_[name] = *authors.at(author_).begin();
  }
  std::erase_if(claims_, [&](const auto& claim) { return is_absent(folder_ / claim.first); });
}

Ledger::Claims Ledger::read_claims() const {
  Claims claims;
  if (is_absent(file_)) return claims;
  std::istringstream lines(read_file(file_));
  for (std::string line; std::getline(lines, line);) {
    std::string verb;
    std::uint64_t digest = 0;
    std::string author;
    std::string name;
    std::istringstream words(line);
    if (!(words >> verb >> std::hex >> digest >> std::quoted(author) >> std::quoted(name))) {
      continue;
    }
    Digests& digests = claims[name][author];
    if (verb == kWrote) digests.clear();
    digests.insert(digest);
  }
  return claims;
}

void Ledger::compact() const {
  if (is_absent(file_)) return;
  const FileLock lock(file_, kLedgerLockTimeout);
  if (lock.state() != FileLock::State::kHeld) return;
  std::string text;
  for (const auto& [name, authors] : read_claims()) {
    for (const auto& [author, digests] : authors) {
      for (const std::uint64_t digest : digests) {
        text += ledger_line(digests.size() == 1 ? kWrote : kWillWrite, digest, author, name);
      }
    }
  }
  if (fs::file_size(file_) > 2 * text.size()) write_file(file_, text);
}

std::string Ledger::name_of(const fs::path& path) const {
  return (folder_.empty() ? path : path.lexically_relative(folder_)).lexically_normal();
}

Ledger::Ownership Ledger::ownership_of(const fs::path& path) const {
  if (is_absent(path)) return Ownership::kAbsent;
  const std::scoped_lock lock(mutex_);
  const auto claim = claims_.find(name_of(path));
  if (claim == claims_.end() || !claim->second.contains(author_)) return Ownership::kForeign;
  if (type_of(path) != fs::file_type::regular) return Ownership::kEdited;

  const std::uint64_t digest = digest_of_file(path);
  if (!claim->second.at(author_).contains(digest)) return Ownership::kEdited;
  const auto authors = std::ranges::count_if(
      claim->second, [&](const auto& author) { return author.second.contains(digest); });
  return authors == 1 ? Ownership::kOwn : Ownership::kForeign;
}

bool Ledger::is_claimed(const fs::path& path, std::uint64_t digest) const {
  const auto claim = claims_.find(name_of(path));
  return claim != claims_.end() &&
         std::ranges::any_of(std::views::values(claim->second),
                             [&](const Digests& digests) { return digests.contains(digest); });
}

bool Ledger::may_replace(const fs::path& path) const {
  const Ownership standing = ownership_of(path);
  return standing == Ownership::kAbsent || standing == Ownership::kOwn;
}

void Ledger::require(const fs::path& path) const {
  if (may_replace(path)) return;
  throw InputError("{} would be replaced, but {}. Move it away, or {}", path.string(),
                   ownership_of(path) == Ownership::kEdited
                       ? fmt::format("it has changed since {} wrote it", author_)
                       : fmt::format("it is not known as an earlier output of {}", author_),
                   remedy_);
}

fs::path Ledger::free_name(const fs::path& path) const {
  fs::path name = path;
  for (int number = 2; !may_replace(name); ++number) {
    name.replace_filename(
        fmt::format("{}-{}{}", path.stem().string(), number, path.extension().string()));
  }
  return name;
}

std::optional<std::uint64_t> Ledger::last_written(const fs::path& path) const {
  const std::scoped_lock lock(mutex_);
  const auto entry = latest_.find(name_of(path));
  return entry == latest_.end() ? std::nullopt : std::optional(entry->second);
}

bool Ledger::is_blank() const {
  const std::scoped_lock lock(mutex_);
  return latest_.empty();
}

void Ledger::adopt(const fs::path& path) {
  if (type_of(path) != fs::file_type::regular) return;
  const std::uint64_t digest = digest_of_file(path);
  const std::scoped_lock lock(mutex_);
  claims_[name_of(path)][author_] = {digest};
  latest_[name_of(path)] = digest;
  append_to_file(file_, ledger_line(kWrote, digest, author_, name_of(path)));
}

void Ledger::commit(std::span<StagedFile> files, std::span<const fs::path> obsolete) {
  std::vector<std::pair<StagedFile*, std::uint64_t>> writes;
  for (StagedFile& file : files) writes.emplace_back(&file, digest_of_file(file.temporary()));

  const std::scoped_lock among_threads(mutex_);
  FolderLock::check();
  if (!std::exchange(is_compact_, true)) compact();
  const FileLock among_processes(file_, kLedgerLockTimeout);
  if (among_processes.state() == FileLock::State::kBusy) {
    throw Error("{}: another command has had it locked for {:g} s; let that go on, or end it",
                file_.string(), kLedgerLockTimeout.count());
  }

  for (const fs::path& path : obsolete) require(path);
  // Do not take ownership of a user's file, even if it equals what would be written.
  std::erase_if(writes, [&](const auto& write) {
    const auto& [file, digest] = write;
    if (may_replace(file->path())) return false;
    if (!has_content(file->path(), digest)) require(file->path());
    return !is_claimed(file->path(), digest);
  });

  const auto note_all = [&](std::string_view verb) {
    std::string lines;
    for (const auto& [file, digest] : writes) {
      lines += ledger_line(verb, digest, author_, name_of(file->path()));
    }
    append_to_file(file_, lines);
  };
  note_all(kWillWrite);
  if (durability_ == Durability::kSynced) sync_to_disk(file_);
  for (const fs::path& path : obsolete) fs::remove(path);
  for (const auto& [file, digest] : writes) {
    file->put_in_place();
    claims_[name_of(file->path())][author_] = {digest};
    latest_[name_of(file->path())] = digest;
  }
  note_all(kWrote);
}

void Ledger::write(const fs::path& path, std::string_view content) {
  StagedFile file(path, content, durability_);
  commit({&file, 1});
}

std::uint64_t digest_of_content(std::string_view content) {
  Digest digest;
  digest.add_bytes(std::as_bytes(std::span(content)));
  return digest.value();
}

}  // namespace dnv2
