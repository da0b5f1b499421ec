/*
 * The input of the targets that unwind: one sample and the one module that it runs in.
 *
 *   u32 offset and size of the module's CFI   u64 start, end and file offset of the mapping
 *   u32 size and payload of a SAMPLE message  the ELF file
 */
#pragma once

#include "harness/adapters/protocol.h"
#include "harness/libfuzzer/target.h"

/* Each buffer has exactly its size, so that the sanitizer sees a read past it. */
struct scene {
	const struct arch *arch;
	struct map_message map;
	struct sample_message sample;
	struct cursor module;
};

/* False if the input is no scene. After either outcome the caller calls scene_deinit(). */
bool scene_init(struct scene *scene, const uint8_t *data, size_t size);
void scene_deinit(struct scene *scene);

void scene_put(struct buffer *out, const struct mapping *mapping,
	       const struct sample_message *sample);

/* A custom mutator: mostly within the CFI or the sample, and in place, so that the rest holds. */
size_t scene_mutate(uint8_t *data, size_t size, size_t max_size, unsigned seed);

/* One that leaves the module alone. */
size_t scene_mutate_sample(uint8_t *data, size_t size, unsigned seed);
