# The program finds its modules in lib/ beside bin/, whatever the system calls its library folder.
include(CMakePackageConfigHelpers)

foreach(module IN ITEMS ufm_blas ufm_cuda ufm_hdf5 ufm_mpi)
  if(TARGET ${module})
    list(APPEND modules ${module})
    if(NOT module STREQUAL ufm_cuda) # It takes as long as all the rest, so it is asked for by name.
      add_dependencies(ufm ${module})
    endif()
  endif()
endforeach()
add_custom_target(ufm_with_cuda DEPENDS ufm ${modules})
set_target_properties(ufm ufm_library ${modules} PROPERTIES
  INSTALL_RPATH "$ORIGIN/../lib" INSTALL_RPATH_USE_LINK_PATH ON)
if(SKBUILD AND TARGET ufm_cuda) # Where pip puts NVIDIA's libraries.
  set_property(TARGET ufm_cuda APPEND PROPERTY
               INSTALL_RPATH "$ORIGIN/../../nvidia/cu${CUDAToolkit_VERSION_MAJOR}/lib")
endif()

install(TARGETS ufm RUNTIME DESTINATION bin)
if(modules)
  install(TARGETS ${modules} LIBRARY DESTINATION lib OPTIONAL)
endif()
install(TARGETS ufm_library EXPORT ufm LIBRARY DESTINATION lib)
install(DIRECTORY include/ufm DESTINATION include)
install(EXPORT ufm NAMESPACE ufm:: FILE ufmConfig.cmake DESTINATION lib/cmake/ufm)
write_basic_package_version_file(ufmConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/ufmConfigVersion.cmake DESTINATION lib/cmake/ufm)
if(NOT SKBUILD)
  install(DIRECTORY python/ufm DESTINATION share/ufm/python PATTERN __pycache__ EXCLUDE)
endif()
