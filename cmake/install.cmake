foreach(package libfmt-dev libsimdjson-dev nlohmann-json3-dev libcli11-dev librapidcheck-dev libzstd-dev libmbedtls-dev)
    install(FILES /usr/share/doc/${package}/copyright DESTINATION ${CMAKE_INSTALL_DOCDIR}/licences RENAME ${package} OPTIONAL)
endforeach()

set(packaging ${PROJECT_SOURCE_DIR}/packaging)

function(install_help_for_shells data_folder man_folder)
    install(FILES ${packaging}/completion.bash DESTINATION ${data_folder}/bash-completion/completions RENAME loadproof)
    install(FILES ${packaging}/completion.zsh DESTINATION ${data_folder}/zsh/vendor-completions RENAME _loadproof)
    install(FILES ${packaging}/completion.fish DESTINATION ${data_folder}/fish/vendor_completions.d RENAME loadproof.fish)
    add_custom_target(man_page ALL)
    # The flags come from the program's own help, so a build that cannot run it has no man page.
    if(NOT CMAKE_CROSSCOMPILING AND NOT LOADPROOF_SANITIZED AND NOT LOADPROOF_MEASURE)
        add_custom_command(OUTPUT loadproof.1
            COMMAND ${packaging}/write-man-page $<TARGET_FILE:loadproof> ${PROJECT_BINARY_DIR}/loadproof.1
            DEPENDS loadproof ${packaging}/write-man-page)
        target_sources(man_page PRIVATE ${PROJECT_BINARY_DIR}/loadproof.1)
        install(FILES ${PROJECT_BINARY_DIR}/loadproof.1 DESTINATION ${man_folder}/man1)
    endif()
endfunction()

# A wheel cannot hold links, so the library goes in under its plain name.
if(SKBUILD)
    set_target_properties(loadproof_shared PROPERTIES NO_SONAME ON)
    set_property(TARGET loadproof_shared PROPERTY VERSION)
    set_property(TARGET loadproof_shared PROPERTY SOVERSION)
    install(TARGETS loadproof loadproof_shared)
    install_help_for_shells(${SKBUILD_DATA_DIR}/share ${SKBUILD_DATA_DIR}/share/man)
    return()
endif()

include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/loadproof)
# The tarball keeps its copies of fmt and simdjson here. Elsewhere there is no such folder.
set(bundle_folder ${CMAKE_INSTALL_LIBDIR}/loadproof)

# The build gets the same path. CMake would otherwise keep room for it with empty entries, which mean the working folder:
# a model's folder could then supply a library.
function(look_for_libraries_in target folder)
    set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH ${folder})
    set_target_properties(${target} PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
endfunction()

install(FILES src/capi/include/loadproof.h TYPE INCLUDE)
look_for_libraries_in(loadproof_shared $ORIGIN/loadproof)
install(TARGETS loadproof_shared EXPORT loadproof-shared)
install(EXPORT loadproof-shared NAMESPACE loadproof:: DESTINATION ${package_folder})
if(TARGET loadproof_static)
    install(TARGETS loadproof_static EXPORT loadproof-static)
    install(EXPORT loadproof-static NAMESPACE loadproof:: DESTINATION ${package_folder})
endif()
write_basic_package_version_file(loadproof-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${packaging}/loadproof-config.cmake ${PROJECT_BINARY_DIR}/loadproof-config-version.cmake
    DESTINATION ${package_folder})

# It finds the prefix from where it lies, so a tarball can be unpacked anywhere.
file(RELATIVE_PATH up_to_prefix /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
configure_file(${packaging}/loadproof.pc.in loadproof.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/loadproof.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES LICENSE README.md CHANGELOG.md CONTRIBUTING.md packaging/THIRD-PARTY.md TYPE DOC)
install(DIRECTORY docs examples schemas TYPE DOC USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)

if(NOT LOADPROOF_PROGRAM)
    return()
endif()

look_for_libraries_in(loadproof $ORIGIN/../${bundle_folder})
install(TARGETS loadproof)
install_help_for_shells(${CMAKE_INSTALL_DATADIR} ${CMAKE_INSTALL_MANDIR})
install(DIRECTORY adapters corpus/regressions DESTINATION ${CMAKE_INSTALL_DATADIR}/loadproof
    USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE PATTERN llama_cpp EXCLUDE)

foreach(library fmt::fmt simdjson::simdjson)
    get_target_property(type ${library} TYPE)
    if(type STREQUAL SHARED_LIBRARY)
        install(IMPORTED_RUNTIME_ARTIFACTS ${library} LIBRARY DESTINATION ${bundle_folder} COMPONENT bundled EXCLUDE_FROM_ALL)
    endif()
endforeach()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PROJECT_CONFIG_FILE ${packaging}/cpack-options.cmake)
set(CPACK_PACKAGE_FILE_NAME loadproof-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The loadproof project")
set(CPACK_PACKAGE_DESCRIPTION "A reference estimator that is exact or refuses, its C library, and its test harness.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libcurl4, ca-certificates")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libfmt-dev, libsimdjson-dev")
include(CPack)
