/* Firmware that encrypts a message, signs it, and checks both, with Mbed TLS. */
#include <mbedtls/ecdsa.h>
#include <mbedtls/gcm.h>
#include <mbedtls/hmac_drbg.h>
#include <mbedtls/sha256.h>
#include <string.h>

#ifdef OTHER
static const unsigned char key[32] = "other bytes give other numbers.";
#else
static const unsigned char key[32] = "a key, and the seed of the dice";
#endif

static int seals_and_opens(unsigned char *sealed, size_t size)
{
    mbedtls_gcm_context gcm;
    unsigned char tag[16], opened[sizeof key];
    mbedtls_gcm_init(&gcm);
    return !mbedtls_gcm_setkey(&gcm, MBEDTLS_CIPHER_ID_AES, key, 256) &&
           !mbedtls_gcm_crypt_and_tag(&gcm, MBEDTLS_GCM_ENCRYPT, size, key, 12, NULL, 0, key,
                                      sealed, sizeof tag, tag) &&
           !mbedtls_gcm_auth_decrypt(&gcm, size, key, 12, NULL, 0, tag, sizeof tag, sealed,
                                     opened) &&
           !memcmp(opened, key, size);
}

static int signs_and_checks(unsigned char hash[32])
{
    mbedtls_hmac_drbg_context dice;
    mbedtls_ecdsa_context pair;
    unsigned char signature[MBEDTLS_ECDSA_MAX_LEN];
    size_t size;
    mbedtls_hmac_drbg_init(&dice);
    mbedtls_ecdsa_init(&pair);
    if (mbedtls_hmac_drbg_seed_buf(&dice, mbedtls_md_info_from_type(MBEDTLS_MD_SHA256), key,
                                   sizeof key) ||
        mbedtls_ecdsa_genkey(&pair, MBEDTLS_ECP_DP_SECP256R1, mbedtls_hmac_drbg_random, &dice) ||
        mbedtls_ecdsa_write_signature(&pair, MBEDTLS_MD_SHA256, hash, 32, signature, &size,
                                      mbedtls_hmac_drbg_random, &dice) ||
        mbedtls_ecdsa_read_signature(&pair, hash, 32, signature, size))
        return 0;
    hash[0] ^= 1;
    return mbedtls_ecdsa_read_signature(&pair, hash, 32, signature, size) != 0;
}

int main(void)
{
    unsigned char sealed[sizeof key], hash[32];
    return !(seals_and_opens(sealed, sizeof sealed) &&
             !mbedtls_sha256_ret(sealed, sizeof sealed, hash, 0) && signs_and_checks(hash));
}
