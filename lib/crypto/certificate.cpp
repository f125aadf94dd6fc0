#include "crypto/certificate.hpp"

#include <openssl/ec.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include <memory>

#include "base/invariant.hpp"
#include "crypto/crypto.hpp"

namespace podpool {
namespace {

// Another machine's clock may be behind, and a configured pool may never end.
constexpr int days_valid_before = 1;
constexpr int days_valid = 36'500;

template <class T>
std::unique_ptr<T, void (*)(T*)> owned(T* object, void (*release)(T*)) {
  invariant(object != nullptr, "OpenSSL has memory");
  return {object, release};
}

template <class Write>
std::string pem_from(const Write& write) {
  const auto memory = owned(BIO_new(BIO_s_mem()), BIO_free_all);
  invariant(write(memory.get()) == 1, "OpenSSL writes what it has made");
  char* text = nullptr;
  const long size = BIO_get_mem_data(memory.get(), &text);
  return {text, static_cast<std::size_t>(size)};
}

}  // namespace

Certificate make_certificate(const std::string& name) {
  const auto key = owned(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free);
  const auto certificate = owned(X509_new(), X509_free);
  X509* x509 = certificate.get();
  X509_set_version(x509, X509_VERSION_3);
  ASN1_INTEGER_set(X509_get_serialNumber(x509), 1);
  X509_time_adj_ex(X509_getm_notBefore(x509), -days_valid_before, 0, nullptr);
  X509_time_adj_ex(X509_getm_notAfter(x509), days_valid, 0, nullptr);
  X509_NAME_add_entry_by_NID(X509_get_subject_name(x509), NID_commonName, MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0);
  X509_set_issuer_name(x509, X509_get_subject_name(x509));
  X509_set_pubkey(x509, key.get());
  invariant(X509_sign(x509, key.get(), EVP_sha256()) > 0, "OpenSSL signs with a key of its own");
  return {pem_from([&](BIO* out) { return PEM_write_bio_X509(out, x509); }),
          pem_from([&](BIO* out) {
            return PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
          })};
}

std::string make_secret() {
  Digest secret{};
  invariant(RAND_bytes(secret.data(), secret.size()) == 1, "the system has randomness");
  return to_hex(secret);
}

}  // namespace podpool
