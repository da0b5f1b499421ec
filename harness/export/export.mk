# `framecheck export`, whose tests run eu-stack and perf.

PACKAGES += elfutils linux-perf/linux-tools-generic
$(ARCHIVE): $(call objects,harness/export/*.c)
