include(GNUInstallDirs)

install(TARGETS podpool)
install(DIRECTORY config/ DESTINATION ${CMAKE_INSTALL_DATADIR}/podpool/config)
install(DIRECTORY deploy/ DESTINATION ${CMAKE_INSTALL_DATADIR}/podpool/deploy)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The podpool developers")
set(CPACK_PACKAGE_DESCRIPTION
    "A daemon that keeps pools of worker pods at the size that a scheduler asks
for, and its command line.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
include(CPack)
