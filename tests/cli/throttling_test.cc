#include "cli/system/throttling.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <cstring>

#include "support/fake_root.h"

namespace edgeinfer {
namespace {

using testing::ElementsAre;

// Takes only the message that vcgencmd.c of raspberrypi/utils sends, and replies with the content of the device's file.
bool FakeFirmware(int device, uint32_t* message) {
  constexpr size_t kTextBytes = 1024;
  constexpr size_t kWords = 7 + kTextBytes / 4;
  EXPECT_THAT(std::vector(message, message + 6), ElementsAre(kWords * 4, 0, 0x00030080, kTextBytes, 0, 0));
  EXPECT_EQ(message[kWords - 1], 0U);
  auto* text = reinterpret_cast<char*>(message + 6);
  EXPECT_STREQ(text, "get_throttled");
  std::memset(text, 0, kTextBytes);
  message[1] = 0x80000000;
  return read(device, text, kTextBytes - 1) > 0;
}

Throttling ThrottlingGiven(const FakeRoot& root) { return ReadThrottling(root.path(), FakeFirmware).value(); }

TEST(Throttling, ComesFromEitherMailboxDevice) {
  EXPECT_THAT(ThrottlingGiven({{"dev/vcio_gencmd", "throttled=0xe0008"}}).causes,
              ElementsAre("frequency capped since boot", "throttled since boot", "soft temperature limit now"));
  EXPECT_THAT(ThrottlingGiven({{"dev/vcio", "throttled=0x50005"}}).causes,
              ElementsAre("under-voltage now", "throttled now"));
  const Throttling healthy = ThrottlingGiven({{"dev/vcio", "throttled=0x0"}});
  EXPECT_TRUE(healthy.causes.empty() && !healthy.voltage_only);
}

TEST(Throttling, ComesFromSysfsWhenTheFirmwareDoesNotAnswer) {
  EXPECT_THAT(ThrottlingGiven({{"dev/vcio_gencmd", ""},
                               {"dev/vcio", "error=1 error_msg=\"Command not registered\""},
                               {"sys/devices/platform/soc/soc:firmware/get_throttled", "10000\n"}})
                  .causes,
              ElementsAre("under-voltage since boot"));
}

TEST(Throttling, FromTheVoltageSensorSaysThatItKnowsNoMore) {
  const Throttling throttling = ThrottlingGiven({{"sys/class/hwmon/hwmon0/name", "cpu_thermal\n"},
                                                 {"sys/class/hwmon/hwmon0/in0_lcrit_alarm", "0\n"},
                                                 {"sys/class/hwmon/hwmon1/name", "rpi_volt\n"},
                                                 {"sys/class/hwmon/hwmon1/in0_lcrit_alarm", "1\n"}});
  EXPECT_THAT(throttling.causes, ElementsAre("under-voltage now"));
  EXPECT_TRUE(throttling.voltage_only);
}

TEST(Throttling, IsUnknownOnOtherMachines) {
  const FakeRoot root = {{"dev/vcio", "not a mailbox"}, {"sys/class/hwmon/hwmon0/name", "coretemp\n"}};
  EXPECT_FALSE(ReadThrottling(root.path()).has_value());
}

}  // namespace
}  // namespace edgeinfer
