#pragma once

#include <string>

namespace edgeinfer {

// While it lives, a fatal signal first prints `text`, so that a test with generated cases names the one that crashed.
class ReportOnCrash {
 public:
  explicit ReportOnCrash(const std::string& text);
  ReportOnCrash(const ReportOnCrash&) = delete;
  ReportOnCrash& operator=(const ReportOnCrash&) = delete;
  ~ReportOnCrash();
};

}  // namespace edgeinfer
