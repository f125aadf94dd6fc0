#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

namespace podpool {

enum class Resource : std::uint8_t { pods, cpu, memory, gpu };

inline constexpr auto all_resources =
    std::to_array({Resource::pods, Resource::cpu, Resource::memory, Resource::gpu});

std::string_view name_of(Resource resource);

/// What pods request: CPU in thousandths of a core, and memory in bytes. The amounts are whole
/// numbers held as doubles, which are exact up to 8 PiB and cannot overflow beyond.
class Resources {
 public:
  static constexpr double no_limit = std::numeric_limits<double>::infinity();

  Resources() = default;
  Resources(double pods, double cpu, double memory, double gpu)
      : amounts_{pods, cpu, memory, gpu} {}
  static Resources unlimited() { return {no_limit, no_limit, no_limit, no_limit}; }

  double& operator[](Resource resource) { return amounts_.at(static_cast<std::size_t>(resource)); }
  double operator[](Resource resource) const {
    return amounts_.at(static_cast<std::size_t>(resource));
  }

  Resources& operator+=(const Resources& other) {
    for (const Resource resource : all_resources) (*this)[resource] += other[resource];
    return *this;
  }
  Resources operator+(Resources other) const { return other += *this; }
  Resources operator*(int count) const {
    Resources product = *this;
    for (double& amount : product.amounts_) amount *= count;
    return product;
  }
  Resources operator-(const Resources& other) const { return *this + other * -1; }
  bool operator==(const Resources&) const = default;

  /// The first resource of which this is more than `limit`.
  [[nodiscard]] std::optional<Resource> excess_over(const Resources& limit) const {
    for (const Resource resource : all_resources) {
      if ((*this)[resource] > limit[resource]) return resource;
    }
    return std::nullopt;
  }
  /// These take the larger, or the smaller, amount of each.
  void raise_to(const Resources& other);
  void lower_to(const Resources& other);

  /// With CPU in cores.
  [[nodiscard]] double in_units(Resource resource) const {
    return (*this)[resource] / (resource == Resource::cpu ? 1000 : 1);
  }
  /// Such as "8 pods" or "1.5 GiB of memory".
  [[nodiscard]] std::string describe(Resource resource) const;

 private:
  std::array<double, all_resources.size()> amounts_{};
};

}  // namespace podpool
