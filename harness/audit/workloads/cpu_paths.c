/*
 * Runs the AVX-512, SHA and VAES code of one of Debian's libraries, as far as this CPU has it, on
 * inputs of many sizes. libcrypto and libgcrypt are linked from their archives, which have symbols.
 */
#include <dlfcn.h>
#include <gcrypt.h>
#include <immintrin.h>
#include <locale.h>
#include <math.h>
#include <openssl/bn.h>
#include <openssl/evp.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

#define COUNT(array) (sizeof(array) / sizeof(*(array)))

static const size_t sizes[] = {0,   1,	 3,   7,   15,	16,  31,  32,  48,  63,	  64,	96,
			       127, 128, 160, 192, 255, 256, 384, 511, 512, 1000, 1024, 2500};
static _Alignas(4096) unsigned char in[5 * 4096], out[5 * 4096];
static const unsigned char key[64] = {1, 2, 3}, nonce[16] = {4};

struct implementation {
	const char *name;
	void *(*function)(void *, uintptr_t, uintptr_t, uintptr_t);
	bool usable;
};

/* Whatever the function's type, its arguments are among these. */
static void call_string_function(const char *name, const struct implementation *version,
				 size_t size, size_t offset)
{
	const size_t unit = *name == 'w' || strstr(name, "wmem") ? sizeof(wchar_t) : 1;
	unsigned char *from = in + offset / unit * unit, *to = out + offset / 2 / unit * unit;
	const uintptr_t locale = (uintptr_t)newlocale(LC_ALL_MASK, "C", NULL);

	memset(in, 'a', sizeof(in));
	memset(out, 'a', sizeof(out));
	memset(from + size * unit, 0, unit);
	memset(to + size * unit, 0, unit);
	if (strstr(name, "chr") || strstr(name, "set"))
		version->function(from, 0, size, sizeof(in));
	else if (strstr(name, "nlen"))
		version->function(from, size + 1, 0, 0);
	else if (strcmp(name, "strcasecmp_l") == 0)
		version->function(to, (uintptr_t)from, locale, 0);
	else
		version->function(to, (uintptr_t)from, size,
				  strstr(name, "_l") ? locale : sizeof(out));
}

/* The C library lists every version of a function for its own tests, also those that it would not
 * choose. */
static int libc(void)
{
	char names[] = "memchr memcmp __memcmpeq memcpy __memcpy_chk memmove __memmove_chk mempcpy "
		       "__mempcpy_chk memrchr memset __memset_chk rawmemchr stpcpy stpncpy "
		       "strcasecmp strcasecmp_l strcat strchr strchrnul strcmp strcpy strlen "
		       "strncasecmp strncasecmp_l strncat strncmp strncpy strnlen strrchr strstr "
		       "wcschr wcscmp wcslen wcsncmp wcsnlen wcsrchr wmemchr wmemcmp wmemset "
		       "__wmemset_chk";
	size_t (*list)(const char *, struct implementation *, size_t) =
		dlvsym(RTLD_DEFAULT, "__libc_ifunc_impl_list", "GLIBC_PRIVATE");
	struct implementation versions[32];

	for (char *rest = names, *name; list && (name = strsep(&rest, " "));) {
		for (size_t i = list(name, versions, COUNT(versions)); i-- > 0;) {
			const bool is_wide = strstr(versions[i].name, "evex") ||
					     strstr(versions[i].name, "avx512");

			for (size_t k = 0; versions[i].usable && is_wide && k < COUNT(sizes); k++)
				call_string_function(name, &versions[i], sizes[k],
						     k % 2 ? 4090 : 0);
		}
	}
	return !list;
}

/* An argument that is out of the usual range takes a slow path, which calls scalar code. */
__attribute__((target("avx512f"))) static void call_vector_function(void *function, bool is_float)
{
	static const double values[] = {0.5, 1.5, -2, 1e30, INFINITY, NAN, 0};

	for (size_t i = 0; i < COUNT(values); i++) {
		const __m512d x =
			is_float ? (__m512d)_mm512_mask_set1_epi32(
					   (__m512i)_mm512_set1_ps(0.75F), 1,
					   _mm_cvtsi128_si32((__m128i)_mm_set_ss((float)values[i])))
				 : _mm512_mask_mov_pd(_mm512_set1_pd(0.75), 1,
						      _mm512_set1_pd(values[i]));

		((__m512d(*)(__m512d, __m512d))function)(x, x);
	}
}

static int libmvec(void)
{
	char names[] = "v_acos v_acosh v_asin v_asinh v_atan v_atanh v_cbrt v_cos v_cosh v_erf "
		       "v_erfc v_exp v_exp10 v_exp2 v_expm1 v_log v_log10 v_log1p v_log2 v_sin "
		       "v_sinh v_tan v_tanh vv_atan2 vv_hypot vv_pow";
	void *library = dlopen("libmvec.so.1", RTLD_NOW);
	char symbol[64];

	for (char *rest = names, *name; library && (name = strsep(&rest, " "));) {
		for (int is_float = 0; is_float < 2 && __builtin_cpu_supports("avx512f");
		     is_float++) {
			snprintf(symbol, sizeof(symbol), is_float ? "_ZGVeN16%sf" : "_ZGVeN8%s",
				 name);
			if (dlsym(library, symbol))
				call_vector_function(dlsym(library, symbol), is_float);
		}
	}
	return !library;
}

struct hash_job {
	const unsigned char *bytes;
	int blocks;
};

void sha1_multi_block(void *state, const struct hash_job *jobs, int fours);
void sha256_multi_block(void *state, const struct hash_job *jobs, int fours);

static int encrypt(const char *name, size_t size)
{
	EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
	int count;
	const int done = EVP_EncryptInit(context, EVP_get_cipherbyname(name), key, nonce) &&
			 EVP_EncryptUpdate(context, out, &count, in, (int)size) &&
			 EVP_EncryptFinal(context, out + count, &count);

	EVP_CIPHER_CTX_free(context);
	return done;
}

static int exponentiate(void)
{
	BIGNUM *modulus = BN_new(), *base = BN_new(), *first = BN_new(), *second = BN_new();

	return BN_rand(modulus, 1024, BN_RAND_TOP_TWO, BN_RAND_BOTTOM_ODD) &&
	       BN_rand(base, 1023, BN_RAND_TOP_ONE, 0) &&
	       BN_mod_exp_mont_consttime_x2(first, base, base, modulus, NULL, second, base, base,
					    modulus, NULL, BN_CTX_new());
}

static int libcrypto(void)
{
	const struct hash_job jobs[8] = {{in, 2}, {in, 1}, {in, 3}, {in, 0}, {in, 1}};
	int done = exponentiate();

	for (size_t i = 0; i < COUNT(sizes); i++)
		done &= encrypt("chacha20-poly1305", sizes[i]);
	for (size_t size = 64; size <= 1024; size *= 4)
		done &= encrypt("aes-128-cbc-hmac-sha1", size) &
			encrypt("aes-256-cbc-hmac-sha256", size) &
			EVP_Digest(in, size, out, NULL, EVP_sha1(), NULL) &
			EVP_Digest(in, size, out, NULL, EVP_sha256(), NULL);
	for (int fours = 1; fours <= 2; fours++) {
		sha1_multi_block(out, jobs, fours);
		sha256_multi_block(out, jobs, fours);
	}
	return !done;
}

static void run_cipher(int algorithm, int mode, size_t size)
{
	const size_t key_size = gcry_cipher_get_algo_keylen(algorithm);
	gcry_cipher_hd_t cipher;

	for (int decrypts = 0; decrypts < 2 && !gcry_cipher_open(&cipher, algorithm, mode, 0);
	     decrypts++) {
		gcry_cipher_setkey(cipher, key,
				   mode == GCRY_CIPHER_MODE_XTS ? 2 * key_size : key_size);
		gcry_cipher_setiv(
			cipher, nonce,
			mode == GCRY_CIPHER_MODE_OCB || mode == GCRY_CIPHER_MODE_GCM_SIV ? 12 : 16);
		if (mode == GCRY_CIPHER_MODE_OCB)
			gcry_cipher_authenticate(cipher, in, size);
		(decrypts ? gcry_cipher_decrypt : gcry_cipher_encrypt)(cipher, out, size, in, size);
		gcry_cipher_close(cipher);
	}
}

static int libgcrypt(void)
{
	static const int algorithms[] = {GCRY_CIPHER_AES128, GCRY_CIPHER_AES256,
					 GCRY_CIPHER_CAMELLIA256};
	static const int modes[] = {GCRY_CIPHER_MODE_CBC, GCRY_CIPHER_MODE_CFB,
				    GCRY_CIPHER_MODE_CTR, GCRY_CIPHER_MODE_OCB,
				    GCRY_CIPHER_MODE_XTS, GCRY_CIPHER_MODE_GCM_SIV};

	if (!gcry_check_version(NULL))
		return 1;
	gcry_md_hash_buffer(GCRY_MD_SHA1, out, in, 200);
	gcry_md_hash_buffer(GCRY_MD_SHA256, out, in, 200);
	for (size_t i = 0; i < COUNT(algorithms) * COUNT(modes); i++) {
		/* Each width of loop runs for one of these. */
		run_cipher(algorithms[i / COUNT(modes)], modes[i % COUNT(modes)], (size_t)16 * 63);
		run_cipher(algorithms[i / COUNT(modes)], modes[i % COUNT(modes)], (size_t)16 * 7);
	}
	return 0;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int (*run)(void);
	} libraries[] = {{"libc", libc},
			 {"libmvec", libmvec},
			 {"libcrypto", libcrypto},
			 {"libgcrypt", libgcrypt}};

	for (size_t i = 0; argc == 2 && i < COUNT(libraries); i++) {
		if (strcmp(argv[1], libraries[i].name) == 0)
			return libraries[i].run();
	}
	return 2;
}
