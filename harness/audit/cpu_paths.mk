# Audits the code in Debian's x86_64 libraries that QEMU cannot run. docs/toolchains.md has the findings.

# The workload is linted with the rest.
DEVELOPER_PACKAGES += libgcrypt20-dev libssl-dev

cpu_paths.libc := __*_evex* __*_avx512*
cpu_paths.libmvec := _ZGVeN*_skx
cpu_paths.libcrypto := ChaCha20_* poly1305_blocks_* poly1305_emit* sha1_block_data_order* sha256_block_data_order* \
	sha*_multi_block* aesni_cbc_sha* ossl_rsaz_amm52* ossl_extract_multiplier*
cpu_paths.libgcrypt := _gcry_vaes_avx2_*_amd64 _gcry_camellia_vaes_* _gcry_*_shaext
CPU_PATH_AUDITS := $(addprefix audit-cpu-,libc libmvec libcrypto libgcrypt)

$(BUILD)/audit-cpu/cpu_paths: harness/audit/workloads/cpu_paths.c
	$(call say,CC,$<) $(CC) -O1 -D_GNU_SOURCE -o $@ $< -l:libcrypto.a -l:libgcrypt.a -lgpg-error

.PHONY: audit-cpu
audit-cpu: $(CPU_PATH_AUDITS) ## Audit the AVX-512, SHA and VAES code of Debian's libraries on this CPU; needs libc6-dbg

audit-cpu-%: $(FRAMECHECK) $(BUILD)/audit-cpu/cpu_paths
	@$(FRAMECHECK) audit --engine native --canaries --max-idle-calls 60 $(patsubst %,--function '%',$(cpu_paths.$*)) \
		--suppressions harness/audit/cpu-paths.ini -o $(BUILD)/audit-cpu/$*.fcr -- $(BUILD)/audit-cpu/cpu_paths $*
