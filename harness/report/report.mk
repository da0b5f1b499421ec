# The programs that read the reports back in tests.

PACKAGES += perl parallel python3-junitparser
