// pipeline.h with an owning handle and exceptions, for C++17.
#pragma once

#include "edgeinfer.hpp"
#include "pipeline.h"

namespace ei {

struct Finding : ei_finding {
  std::string label;
};

class Pipeline {
 public:
  explicit Pipeline(const std::string& model, const std::vector<std::string>& flags = {}) {
    std::vector<const char*> words(flags.size() + 1);
    for (size_t i = 0; i < flags.size(); ++i) words[i] = flags[i].c_str();
    handle_.reset(detail::Make<ei_pipeline>(ei_pipeline_open, model.c_str(), words.data()));
  }

  ei_pipeline* get() const { return handle_.get(); }

  // The findings of all the answers to a file, to a frame, or to the next piece of sound.
  std::vector<Finding> operator()(const std::string& path) {
    PutFile(path);
    return AllFindings();
  }
  std::vector<Finding> operator()(const std::string& raw_format, const void* data, size_t size) {
    PutRaw(raw_format, data, size);
    return AllFindings();
  }

  void PutFile(const std::string& path) { detail::Check(ei_pipeline_put_file(get(), path.c_str())); }
  void PutBytes(const void* bytes, size_t size) { detail::Check(ei_pipeline_put_bytes(get(), bytes, size)); }
  void PutRaw(const std::string& format, const void* data, size_t size) {
    detail::Check(ei_pipeline_put_raw(get(), format.c_str(), data, size));
  }
  void EndSound() { detail::Check(ei_pipeline_end_sound(get())); }
  void Reset() noexcept { ei_pipeline_reset(get()); }

  // Whether there is another answer, which Json() and Findings() then give.
  bool Next() {
    int32_t has_answer = 0;
    detail::Check(ei_pipeline_next(get(), &has_answer));
    return has_answer != 0;
  }
  std::string Json() {
    const char* text = ei_pipeline_json(get());
    if (text == nullptr) detail::Check(EI_FAILED);
    return text;
  }
  std::vector<Finding> Findings() const {
    std::vector<Finding> findings(ei_pipeline_finding_count(get()));
    for (size_t i = 0; i < findings.size(); ++i) {
      findings[i].struct_size = sizeof(ei_finding);
      detail::Check(ei_pipeline_finding(get(), i, &findings[i]));
      findings[i].label = ei_pipeline_label(get(), i);
    }
    return findings;
  }

  std::string TakeNotes() { return ei_pipeline_take_notes(get()); }
  void Cancel() noexcept { ei_pipeline_cancel(get()); }
  void Resume() noexcept { ei_pipeline_resume(get()); }

 private:
  std::vector<Finding> AllFindings() {
    std::vector<Finding> all;
    while (Next()) {
      for (Finding& finding : Findings()) all.push_back(std::move(finding));
    }
    return all;
  }

  detail::Owner<ei_pipeline, ei_pipeline_free> handle_;
};

}  // namespace ei
