# 64-bit Raspberry Pi OS on a Pi 3 or later: baseline ARMv8-A.
# Anything newer (dot product, half precision) is reached only through cpuinfo's run-time checks.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)

set(CMAKE_C_FLAGS_INIT "-march=armv8-a")
set(CMAKE_ASM_FLAGS_INIT "-march=armv8-a")
set(CMAKE_CXX_FLAGS_INIT "-march=armv8-a -Wno-psabi")

# The Pi 5 kernel uses 16 KB pages and refuses segments aligned to less.
set(CMAKE_EXE_LINKER_FLAGS_INIT "-static -Wl,-z,max-page-size=65536")
