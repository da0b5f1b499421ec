#include "harness/unwind/module.h"

#include <stdlib.h>

#include "harness/unwind/inner.h"
#include "harness/unwind/object.h"

static bool holds_elf(const struct fc_mapping *mapping)
{
	return mapping->path ||
	       (mapping->bytes_size >= SELFMAG && memcmp(mapping->bytes, ELFMAG, SELFMAG) == 0);
}

static enum fc_status attach_at(struct fc_module *module, struct file_cache *cache,
				const struct fc_mapping *mapping, uint64_t offset)
{
	struct cached_file *entry;
	const enum fc_status status = file_cache_get(cache, mapping, &entry);

	if (status != FC_OK)
		return status;
	struct unwind_file *file = cached_file_parsed(entry);
	uint64_t bias = 0;

	if (file->is_object
		    ? !object_code_in(file->image, mapping->start, mapping->end)
		    : !image_bias(file->image, mapping->start, mapping->end, offset, &bias)) {
		cached_file_release(entry);
		return FC_ERROR_FORMAT;
	}
	module->bias = bias;
	module->entry = entry;
	module->file = file;
	return FC_OK;
}

static enum fc_status attach_file(struct fc_module *module, struct file_cache *cache,
				  const struct fc_mapping *mapping)
{
	enum fc_status status =
		attach_at(module, cache, mapping, mapping->path ? mapping->offset : 0);
	struct inner_file inner;

	if (status != FC_ERROR_FORMAT || !mapping->path)
		return status;
	status = inner_file_open(&inner, mapping->path, mapping->offset);
	if (status != FC_OK)
		return status;
	struct fc_mapping of_inner = *mapping;

	of_inner.path = NULL;
	of_inner.bytes = inner.bytes;
	of_inner.bytes_size = inner.size;
	status = attach_at(module, cache, &of_inner, mapping->offset - inner.base);
	inner_file_close(&inner);
	return status;
}

enum fc_status unwind_module_create(struct file_cache *cache, const struct fc_mapping *mapping,
				    struct fc_module **created)
{
	const char *name = mapping->name ?: mapping->path ?: "";
	const size_t name_size = strlen(name) + 1;
	const size_t code_size = holds_elf(mapping) ? 0 : mapping->bytes_size;
	struct fc_module *module = *created =
		code_size < SIZE_MAX / 2 ? malloc(sizeof(*module) + code_size + name_size) : NULL;

	if (!module)
		return FC_ERROR_MEMORY;
	*module =
		(struct fc_module){.references = 1,
				   .bias = mapping->start - mapping->offset,
				   .is_qemu_sigreturn = mapping->flags & FC_MAPPING_QEMU_SIGRETURN,
				   .code_address = mapping->start,
				   .code_size = code_size};
	if (code_size)
		memcpy(module->code, mapping->bytes, code_size);
	module->name = memcpy(module->code + code_size, name, name_size);
	const enum fc_status status =
		holds_elf(mapping) ? attach_file(module, cache, mapping) : FC_OK;

	if (status == FC_ERROR_MEMORY) {
		free(module);
		*created = NULL;
	}
	return status;
}

struct fc_module *unwind_module_ref(const struct fc_module *module)
{
	struct fc_module *shared = (struct fc_module *)module;

	refcount_take(&shared->references);
	return shared;
}

void unwind_module_unref(const struct fc_module *module)
{
	struct fc_module *shared = (struct fc_module *)module;

	if (shared && refcount_drop(&shared->references)) {
		cached_file_release(shared->entry);
		free(shared);
	}
}

struct cursor unwind_module_code(const struct fc_module *module, const struct target *target,
				 uint64_t address)
{
	if (module->file)
		return image_bytes_at(module->file->image, address - module->bias);
	const struct fallback *fallback = target->fallback;
	const bool big_endian = target->arch->big_endian;
	struct cursor code = module->is_qemu_sigreturn && !module->code_size
				     ? cursor_over(fallback->qemu_sigreturn,
						   fallback->qemu_sigreturn_size, big_endian)
				     : cursor_over(module->code, module->code_size, big_endian);

	cursor_bytes(&code, address - module->code_address);
	return code;
}

const char *fc_module_name(const struct fc_module *module)
{
	return module->name;
}

uint64_t fc_module_bias(const struct fc_module *module)
{
	return module->bias;
}

const uint8_t *fc_module_build_id(const struct fc_module *module, size_t *size)
{
	*size = module->file ? module->file->build_id.size : 0;
	return *size ? module->file->build_id.bytes : NULL;
}
