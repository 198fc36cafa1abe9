#include <filesystem>
#include <set>

#include "base/parse.h"
#include "cli/output/result_file.h"
#include "media/picture/jpeg.h"
#include "media/picture/png.h"
#include "media/text/text_file.h"
#include "pipeline/answers/drawing.h"

namespace edgeinfer {
namespace {

namespace fs = std::filesystem;

// A single file is replaced for each frame of a video, and so always shows the latest.
class ResultPictures : public ResultFile {
 public:
  ResultPictures(std::string path, bool is_folder, InputFiles inputs)
      : path_(std::move(path)), is_folder_(is_folder), inputs_(std::move(inputs)) {
    std::error_code error;
    if (is_folder) fs::create_directories(path_, error);
    Require(!error, "{}: cannot make the folder: {}", path_, error.message());
  }

  void Add(const Answers& answers) override {
    for (size_t i = 0; i < answers.items.size(); ++i) {
      const Item& item = answers.items[i];
      Require(item.placement.has_value(), "{}: there is no picture to draw on; give one as INPUT", path_);
      Tensor pixels = InContext([&] { return NameOfFile(item.file); }, item.pixels);
      DrawAnswer(answers, i, pixels);
      std::string file = is_folder_ ? (fs::path(path_) / NewName(item)).string() : path_;
      inputs_.RequireNotAmong(file);
      const auto encode = Lowercase(file).ends_with(".png") ? EncodePng : EncodeJpeg;
      WriteFileAtomically(file, AsBytes(InContext([&] { return file; }, [&] { return encode(pixels); })));
    }
  }

 private:
  // Memory cards do not tell letter cases apart.
  std::string NewName(const Item& item) {
    const std::string stem = item.file == kStandardInput ? "stdin" : fs::path(item.file).stem().string();
    if (!item.frame || stem_.empty() || item.file != file_) {
      file_ = item.file;
      stem_ = stem;
      for (int number = 2; !used_.insert(Lowercase(stem_)).second; ++number) stem_ = fmt::format("{}-{}", stem, number);
    }
    return item.frame ? fmt::format("{}-{:06}.png", stem_, *item.frame) : stem_ + ".png";
  }

  std::string path_;
  bool is_folder_;
  InputFiles inputs_;
  std::set<std::string> used_;
  std::string file_;
  std::string stem_;
};

}  // namespace

std::unique_ptr<ResultFile> OpenResultPictures(const std::string& path, bool is_folder, InputFiles inputs) {
  return std::make_unique<ResultPictures>(path, is_folder, std::move(inputs));
}

}  // namespace edgeinfer
