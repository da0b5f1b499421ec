$(FRAMECHECK): $(call objects,harness/vectors/*.c)
