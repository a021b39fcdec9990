add_scripted_folder(RegistrationConfidence WITH_GENERIC_TESTS)

if(BUILD_TESTING)
  slicer_add_python_unittest(SCRIPT RegistrationConfidence.py)
endif()
