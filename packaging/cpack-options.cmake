# The .deb depends on Debian's fmt and simdjson. The tarball brings its own.
if(CPACK_GENERATOR STREQUAL TGZ)
    list(GET CPACK_INSTALL_CMAKE_PROJECTS 0 build_folder)
    list(APPEND CPACK_INSTALL_CMAKE_PROJECTS ${build_folder} loadproof bundled /)
endif()
