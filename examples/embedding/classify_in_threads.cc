// Classifies several garments at once with the C++ wrapper: one model, and a session for each thread.
//
//   ./classify_in_threads ../fashion/model.onnx boot.pgm boot.pgm
#include <edgeinfer/edgeinfer.hpp>

#include <fstream>
#include <future>
#include <iostream>

namespace {

constexpr int kSide = 28;

std::vector<float> ReadPicture(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string kind, width, height, white;
  (file >> kind >> width >> height >> white).ignore();
  std::vector<float> pixels(kSide * kSide);
  for (float& pixel : pixels) pixel = static_cast<float>(file.get()) / 255;
  if (!file || kind != "P5" || width != "28" || height != "28" || white != "255")
    throw std::runtime_error(path + ": cannot read it as a binary PGM picture of 28x28");
  return pixels;
}

ptrdiff_t Classify(const ei::Model& model, const std::string& path) {
  ei::Session session(model, /*threads=*/1);
  session.SetInput(model.InputIndex("picture"), {1, 1, kSide, kSide}, ReadPicture(path));
  session.Run();
  const std::vector<float> scores = session.Output<float>(model.OutputIndex("scores"));
  return std::max_element(scores.begin(), scores.end()) - scores.begin();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) {
    std::cerr << "usage: classify_in_threads MODEL PICTURE.pgm...\n";
    return 2;
  }
  try {
    const ei::Model model(argv[1]);
    std::vector<std::future<ptrdiff_t>> answers;
    for (int i = 2; i < argc; ++i)
      answers.push_back(std::async(std::launch::async, Classify, std::cref(model), argv[i]));
    for (auto& answer : answers) {
      const ptrdiff_t best = answer.get();
      std::cout << "class " << best << '\n';
    }
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
