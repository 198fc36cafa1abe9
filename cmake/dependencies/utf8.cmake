fetch(utfcpp)

provide_headers(DIRECTORY "${utfcpp_SOURCE}/source/")
provide_licences(utfcpp)
