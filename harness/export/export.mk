# `framecheck export`, whose tests run eu-stack and perf.

PACKAGES += elfutils linux-perf
$(ARCHIVE): $(call objects,harness/export/*.c)
