# KISS FFT's C++ header alone.
fetch(kissfft)

provide_headers(FILES "${kissfft_SOURCE}/kissfft.hh")
provide_licences(kissfft)
install(FILES "${kissfft_SOURCE}/LICENSES/BSD-3-Clause" DESTINATION "${PREFIX}/licences/kissfft")
