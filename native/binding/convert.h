#pragma once
#include <napi.h>

#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "core/cycle.h"
#include "core/error.h"

namespace buntai::binding {

// Specializations define from_js, to_js or both. lib/native/ declares the JavaScript types.
template <class T>
struct Convert;

template <class T>
T from_js(Napi::Value value) {
  return Convert<T>::from_js(value);
}

template <class T>
Napi::Value to_js(Napi::Env env, const T& value) {
  return Convert<T>::to_js(env, value);
}

// Specialize with a `visit(value, field)` that calls `field(name, member)` for each member, to
// convert a struct to and from a plain object. An undefined property leaves the member's default.
template <class T>
struct Fields;

template <class T>
requires requires { sizeof(Fields<T>); }
struct Convert<T> {
  static T from_js(Napi::Value value) {
    T result;
    Fields<T>::visit(result, [&]<class Member>(const char* name, Member& member) {
      const auto property = value.As<Napi::Object>().Get(name);
      if (!property.IsUndefined()) member = binding::from_js<Member>(property);
    });
    return result;
  }
  static Napi::Value to_js(Napi::Env env, const T& value) {
    auto result = Napi::Object::New(env);
    Fields<T>::visit(value, [&](const char* name, const auto& member) {
      result.Set(name, binding::to_js(env, member));
    });
    return result;
  }
};

template <class T>
requires std::is_arithmetic_v<T>
struct Convert<T> {
  static T from_js(Napi::Value value) {
    if constexpr (std::is_same_v<T, bool>) {
      return value.As<Napi::Boolean>().Value();
    } else {
      return static_cast<T>(value.As<Napi::Number>().DoubleValue());
    }
  }
  static Napi::Value to_js(Napi::Env env, T value) { return Napi::Value::From(env, value); }
};

template <>
struct Convert<std::string> {
  static std::string from_js(Napi::Value value) { return value.As<Napi::String>().Utf8Value(); }
  static Napi::Value to_js(Napi::Env env, const std::string& value) {
    return Napi::String::New(env, value);
  }
};

template <class T>
struct Convert<std::optional<T>> {
  static std::optional<T> from_js(Napi::Value value) {
    if (value.IsUndefined()) return std::nullopt;
    return binding::from_js<T>(value);
  }
};

template <class T>
struct Convert<std::vector<T>> {
  static std::vector<T> from_js(Napi::Value value) {
    const auto array = value.As<Napi::Array>();
    std::vector<T> result(array.Length());
    for (uint32_t i = 0; i < result.size(); ++i) result[i] = binding::from_js<T>(array.Get(i));
    return result;
  }
  static Napi::Value to_js(Napi::Env env, const std::vector<T>& values) {
    auto array = Napi::Array::New(env, values.size());
    for (uint32_t i = 0; i < values.size(); ++i) array.Set(i, binding::to_js<T>(env, values[i]));
    return array;
  }
};

// Int32Array and Float32Array.
template <class T>
requires std::is_same_v<T, int32_t> || std::is_same_v<T, float>
struct Convert<std::vector<T>> {
  static std::vector<T> from_js(Napi::Value value) {
    const auto array = value.As<Napi::TypedArrayOf<T>>();
    constexpr auto type = std::is_same_v<T, float> ? napi_float32_array : napi_int32_array;
    core::require(array.TypedArrayType() == type,
                  "the typed array's element type to match the parameter's");
    return {array.Data(), array.Data() + array.ElementLength()};
  }
  static Napi::Value to_js(Napi::Env env, const std::vector<T>& values) {
    auto array = Napi::TypedArrayOf<T>::New(env, values.size());
    std::copy(values.begin(), values.end(), array.Data());
    return array;
  }
};

template <class T>
struct Convert<std::map<std::string, T>> {
  static std::map<std::string, T> from_js(Napi::Value value) {
    const auto object = value.As<Napi::Object>();
    std::map<std::string, T> result;
    for (const auto& key : binding::from_js<std::vector<std::string>>(object.GetPropertyNames())) {
      result[key] = binding::from_js<T>(object.Get(key));
    }
    return result;
  }
  static Napi::Value to_js(Napi::Env env, const std::map<std::string, T>& values) {
    auto object = Napi::Object::New(env);
    for (const auto& [key, value] : values) object.Set(key, binding::to_js(env, value));
    return object;
  }
};

template <>
struct Fields<core::Sequences> {
  static void visit(auto& value, auto&& field) {
    field("columnCount", value.column_count);
    field("values", value.values);
    field("offsets", value.offsets);
  }
};

template <>
struct Fields<core::EncodedPairs> {
  static void visit(auto& value, auto&& field) {
    field("sources", value.sources);
    field("targets", value.targets);
  }
};

template <>
struct Fields<core::CycleBatch> {
  static void visit(auto& value, auto&& field) {
    field("forward", value.forward);
    field("backward", value.backward);
    field("alignments", value.alignments);
    field("idMap", value.id_map);
  }
};

}  // namespace buntai::binding
