# GoogleTest, Catch2 2 and CTest, with which the tests build real test programs.
debian g++ make cmake libgtest-dev catch2
