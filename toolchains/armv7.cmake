# 32-bit Raspberry Pi OS on a Pi 2 or later: ARMv7-A, hard float, NEON with VFPv4.
# Anything newer (dot product, half precision) is reached only through cpuinfo's run-time checks.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR armv7l) # XNNPACK rejects plain "arm".
set(CMAKE_C_COMPILER arm-linux-gnueabihf-gcc)
set(CMAKE_CXX_COMPILER arm-linux-gnueabihf-g++)

set(armv7_flags "-march=armv7-a -mfpu=neon-vfpv4 -mfloat-abi=hard -D_FILE_OFFSET_BITS=64")
set(CMAKE_C_FLAGS_INIT "${armv7_flags}")
set(CMAKE_ASM_FLAGS_INIT "${armv7_flags}")
# -Wno-psabi: GCC notes an argument-passing change of GCC 7.1 at every std::vector of doubles.
set(CMAKE_CXX_FLAGS_INIT "${armv7_flags} -Wno-psabi")

# The Pi 5 kernel uses 16 KB pages and refuses segments aligned to less.
set(CMAKE_EXE_LINKER_FLAGS_INIT "-static -Wl,-z,max-page-size=65536")
