conda_forge catch2=3.8.1
