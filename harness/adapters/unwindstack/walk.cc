#include <elf.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <unwindstack/Elf.h>
#include <unwindstack/RegsArm.h>
#include <unwindstack/RegsArm64.h>
#include <unwindstack/RegsX86.h>
#include <unwindstack/RegsX86_64.h>
#include <unwindstack/Unwinder.h>
#if __has_include(<unwindstack/RegsRiscv64.h>)
#include <unwindstack/RegsRiscv64.h>
#define HAS_RISCV
#endif

extern "C" {
#include "harness/adapters/unwindstack/walk.h"
}

using namespace unwindstack;

namespace
{

std::unique_ptr<Maps> maps;

class SampleMemory : public Memory
{
      public:
	const walk_request *request = nullptr;

	size_t Read(uint64_t address, void *bytes, size_t size) override
	{
		return request->read(request->context, address, bytes, size);
	}
};

/* A file that is opened keeps a pointer to this. */
const auto memory = std::make_shared<SampleMemory>();

/*
 * Unwinder keeps only each frame's pc and sp, and changes the other registers in place. It asks for
 * sp just before it adds a frame, so the last answer at each depth has that frame's registers.
 */
template <typename Base> class Watched : public Base
{
      public:
	Unwinder *unwinder = nullptr;
	std::vector<walk_frame> frames;
	walk_method method = WALK_BY_CFI;

	uint64_t sp() override
	{
		if (unwinder) {
			frames.resize(std::max(frames.size(), unwinder->NumFrames() + 1));
			walk_frame &frame = frames[unwinder->NumFrames()];

			frame = {Base::pc(), {}, method};
			for (size_t i = 0; i < count(); i++)
				frame.regs[i] = (*this)[i];
		}
		return Base::sp();
	}

	bool StepIfSignalHandler(uint64_t offset, Elf *elf, Memory *process) override
	{
		const bool stepped = Base::StepIfSignalHandler(offset, elf, process);

		method = stepped ? WALK_BY_TRAMPOLINE : WALK_BY_CFI;
		return stepped;
	}

	bool SetPcFromReturnAddress(Memory *process) override
	{
		method = WALK_BY_RETURN_ADDRESS;
		return Base::SetPcFromReturnAddress(process);
	}

	size_t count()
	{
		return std::min<size_t>(this->total_regs(), WALK_MOST_REGS);
	}
};

/* Only later releases take the mask, and only on one target. */
template <typename R>
auto set_mask(R &regs, uint64_t mask, int) -> decltype(regs.SetPACMask(mask), void())
{
	regs.SetPACMask(mask);
}

template <typename R> void set_mask(R &, uint64_t, long)
{
}

template <typename R> int walk_with(const walk_request &request)
{
	Watched<R> regs;

	for (size_t i = 0; i < regs.count(); i++)
		regs[i] = request.first.regs[i];
	regs.set_pc(request.first.pc);
	set_mask(regs, request.signature_mask, 0);
	memory->request = &request;
	Unwinder unwinder(request.frame_limit, maps.get(), &regs, memory);

	regs.unwinder = request.take ? &unwinder : nullptr;
	unwinder.SetResolveNames(false);
	unwinder.Unwind();
	for (size_t i = 0; request.take && i < unwinder.NumFrames(); i++)
		request.take(request.context, &regs.frames[i]);
	return unwinder.LastErrorCode();
}

const struct Target {
	unsigned elf_machine, word_size;
	int (*walk)(const walk_request &);
} targets[] = {
	{EM_386, 4, walk_with<RegsX86>},       {EM_X86_64, 8, walk_with<RegsX86_64>},
	{EM_ARM, 4, walk_with<RegsArm>},       {EM_AARCH64, 8, walk_with<RegsArm64>},
#ifdef HAS_RISCV
	{EM_RISCV, 8, walk_with<RegsRiscv64>},
#endif
};

const Target *target_of(unsigned elf_machine)
{
	for (const Target &target : targets) {
		if (target.elf_machine == elf_machine)
			return &target;
	}
	return nullptr;
}

} // namespace

bool walk_knows(unsigned elf_machine, unsigned word_size)
{
	return target_of(elf_machine) && target_of(elf_machine)->word_size == word_size;
}

void walk_forget_mappings(void)
{
	maps = std::make_unique<Maps>();
}

void walk_add_mapping(uint64_t start, uint64_t end, uint64_t offset, const char *path)
{
	maps->Add(start, end, offset, PROT_READ | PROT_EXEC, path,
		  0); /* that bias is only for printing */
}

int walk_stack(const walk_request *request)
{
	return target_of(request->elf_machine)->walk(*request);
}
