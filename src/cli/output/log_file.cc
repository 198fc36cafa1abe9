#include "cli/output/log_file.h"

#include <filesystem>
#include <utility>

#include "base/error.h"
#include "media/text/text_file.h"

namespace edgeinfer {

LogFile::LogFile(std::string path, bool append) : path_(std::move(path)) {
  std::error_code error;
  if (append && std::filesystem::is_regular_file(path_, error) && !std::filesystem::is_empty(path_, error)) {
    old_file_.open(path_, std::ios::in | std::ios::app | std::ios::binary);
    Require(old_file_.is_open(), "{}: cannot open it to append; check its permissions", path_);
  } else {
    new_file_.emplace(path_);
  }
}

void LogFile::SetHeader(const std::string& header) {
  pending_ = new_file_ ? header + "\n" : "";
  if (new_file_) return;
  // A spreadsheet may have added a byte-order mark and a carriage return.
  constexpr size_t kRoomForMarks = 5;
  std::string start(header.size() + kRoomForMarks, '\0');
  start.resize(static_cast<size_t>(old_file_.read(start.data(), std::ssize(start)).gcount()));
  const std::string text = IsUtf16(AsBytes(start)) ? "" : DecodeText(AsBytes(start)) + "\n";
  Require(text.starts_with(header + "\n"),
          "{}: its columns are not those of these answers ({}), so nothing was appended; name a new file", path_,
          Quoted(header));
  // A power cut may have left half a line.
  old_file_.clear();
  if (old_file_.seekg(-1, std::ios::end).get() != '\n') pending_ = "\n";
  old_file_.seekp(0, std::ios::end);
}

void LogFile::Write(const std::string& lines) {
  const std::string text = std::exchange(pending_, "") + lines;
  if (!new_file_) {
    Require(old_file_.write(text.data(), std::ssize(text)).flush().good(), "{}: cannot write it; check the free space",
            path_);
    return;
  }
  new_file_->Write(AsBytes(text));
  if (!std::exchange(has_name_, true)) new_file_->Commit();
}

}  // namespace edgeinfer
