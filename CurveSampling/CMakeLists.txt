add_scripted_folder(CurveSampling WITH_GENERIC_TESTS)

if(BUILD_TESTING)
  slicer_add_python_unittest(SCRIPT CurveSampling.py)
endif()
