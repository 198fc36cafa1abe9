// Whether a Raspberry Pi's firmware has slowed the board down, and why.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace edgeinfer {

struct Throttling {
  std::vector<std::string> causes;  // Such as "under-voltage now" or "throttled since boot".
  bool voltage_only = false;        // The firmware could not be asked, so other causes would not show.
};

// Sends a message through an open mailbox device, and leaves the reply in its place.
using MailboxCall = bool (*)(int device, uint32_t* message);
bool CallMailbox(int device, uint32_t* message);

// Empty on other machines. `root` is the folder that holds dev/ and sys/.
std::optional<Throttling> ReadThrottling(const std::string& root = "", MailboxCall call = CallMailbox);

}  // namespace edgeinfer
