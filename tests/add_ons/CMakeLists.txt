# A stand-in for NVIDIA's library, which a test puts on LD_LIBRARY_PATH.
add_library(stand_in_nvml MODULE stand_in_nvml.c)
set_target_properties(stand_in_nvml PROPERTIES
  OUTPUT_NAME nvidia-ml SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand-ins)
target_compile_options(stand_in_nvml PRIVATE -fno-sanitize=all)
target_link_options(stand_in_nvml PRIVATE -fno-sanitize=all)
add_dependencies(test_add_ons_gpus stand_in_nvml)
add_dependencies(test_add_ons_python known_first_plugin)
