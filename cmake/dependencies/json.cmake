fetch(json)

provide_headers(DIRECTORY "${json_SOURCE}/include/")
provide_licences(json)
