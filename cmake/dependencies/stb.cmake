fetch(stb)

provide_headers(FILES "${stb_SOURCE}/stb_image.h")
provide_licences(stb)
