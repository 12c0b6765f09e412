// What runtime/src/libtorch assumes, stated against libtorch's headers. Only the tests compile this.
#include <ATen/CPUGeneratorImpl.h>
#include <ATen/EmptyTensor.h>
#include <ATen/core/IListRef.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/dlpack.h>
#include <c10/core/AutogradState.h>
#include <torch/csrc/jit/runtime/operator.h>

#include <cstdio>
#include <cstring>

using at::Tensor;
using std::optional;

// A type with no destructor travels in registers or on the stack, and any other by pointer.
template <class T, size_t bytes>
constexpr bool by_value = sizeof(T) == bytes && std::is_trivially_destructible_v<T> &&
                          std::is_trivially_copy_constructible_v<T>;
template <class T, size_t bytes>
constexpr bool by_pointer = sizeof(T) == bytes && !std::is_trivially_destructible_v<T>;

static_assert(by_pointer<Tensor, 8> && by_pointer<c10::SymInt, 8> && by_pointer<c10::Storage, 8>);
static_assert(by_pointer<optional<Tensor>, 16> && by_pointer<optional<at::Generator>, 16>);
static_assert(by_pointer<optional<c10::SymInt>, 16> && by_pointer<c10::List<optional<Tensor>>, 8>);
static_assert(by_pointer<c10::Scalar, 32> && by_pointer<optional<c10::Scalar>, 48> && alignof(c10::Scalar) == 16);
static_assert(by_pointer<c10::SymBool, 16> && offsetof(c10::SymBool, ptr_) == 8);
static_assert(by_value<c10::IntArrayRef, 16> && by_value<std::string_view, 16> && by_value<c10::Stream, 16>);
static_assert(by_value<optional<int64_t>, 16> && by_value<optional<double>, 16>);
static_assert(by_value<c10::OptionalArrayRef<int64_t>, 24> && by_value<optional<c10::ArrayRef<double>>, 24>);
static_assert(by_value<optional<std::string_view>, 24> && sizeof(c10::IListRef<Tensor>) == 24);
static_assert(by_value<c10::Device, 2> && by_value<optional<c10::Device>, 3> && by_value<optional<bool>, 2>);
static_assert(by_value<c10::ScalarType, 1> && by_value<c10::Layout, 1> && by_value<c10::MemoryFormat, 1>);
static_assert(by_value<c10::QScheme, 1> && by_value<c10::DispatchKey, 2> && by_value<c10::Symbol, 4>);
static_assert(sizeof(c10::OperatorName) == 64 && sizeof(optional<c10::OperatorHandle>) == 24);
static_assert(sizeof(c10::IValue) == 16 && sizeof(c10::detail::ListImpl) == 56 && sizeof(c10::TypePtr) == 16);
static_assert(offsetof(c10::detail::ListImpl, list) == 16 && offsetof(c10::ivalue::ConstantString, str_) == 16);
static_assert(offsetof(c10::ivalue::ComplexHolder, val) == 16 && offsetof(DLManagedTensor, deleter) == 56);
static_assert(offsetof(c10::StorageImpl, data_ptr_) == 16 && offsetof(c10::StorageImpl, size_bytes_) == 48);

constexpr size_t tail = offsetof(c10::TensorImpl, sizes_and_strides_);
static_assert(offsetof(c10::TensorImpl, storage_) == 16 && tail <= 96);
static_assert(offsetof(c10::TensorImpl, storage_offset_) == tail + 88 && offsetof(c10::TensorImpl, numel_) == tail + 96);
static_assert(offsetof(c10::TensorImpl, data_type_) == tail + 104 && offsetof(c10::TensorImpl, device_opt_) == tail + 106);
static_assert(offsetof(c10::TensorImpl, key_set_) == tail + 112);

using Tag = c10::IValue::Tag;
constexpr int after_bool(Tag tag) { return int(tag) - int(Tag::Bool); }
static_assert(int(Tag::None) == 0 && int(Tag::Tensor) == 1 && int(Tag::Storage) == 2 && int(Tag::Double) == 3);
static_assert(int(Tag::ComplexDouble) == 4 && int(Tag::Int) == 5);
static_assert(after_bool(Tag::String) == 2 && after_bool(Tag::GenericList) == 4 && after_bool(Tag::Device) == 8);
static_assert(after_bool(Tag::Object) == 10 && after_bool(Tag::Uninitialized) == 12 && after_bool(Tag::Generator) == 16);
static_assert(int(c10::DispatchKey::AutogradFunctionality) == int(c10::DispatchKey::AutogradOther) + 1);
static_assert(offsetof(c10::TensorImpl, autograd_meta_) == 24 && offsetof(c10::TensorImpl, extra_meta_) == 32);
static_assert(offsetof(c10::TensorImpl, version_counter_) == 40);
static_assert(offsetof(c10::VariableVersion::VersionCounter, version_) == 16);
static_assert(int(c10::DeviceType::CUDA) == 1 && int(c10::DeviceType::Meta) == 14);

int failures = 0;
#define EXPECT(condition) (failures += (condition) ? 0 : std::printf("line %d: %s\n", __LINE__, #condition))

template <class T, class Object>
T at_byte(const Object& object, size_t offset) {
  T value;
  std::memcpy(&value, reinterpret_cast<const char*>(&object) + offset, sizeof(T));
  return value;
}

// The Itanium ABI stores a virtual function's byte offset, plus one.
template <class Method>
size_t slot(Method method) { return at_byte<size_t>(method, 0) / 8; }

template <class Target>
void check_python_twin_slots() {
  if constexpr (requires { &Target::incref_pyobject; }) {
    EXPECT(slot(&Target::incref_pyobject) == 3 && slot(&Target::decref_pyobject) == 4);
  }
}

int main() {
  const char* text = "abc";
  EXPECT(at_byte<size_t>(std::string_view(text), 0) == 3 && at_byte<bool>(optional<std::string_view>(text), 16));
  EXPECT(at_byte<int>(std::tuple<int64_t, int64_t>(1, 2), 0) == 2);
  EXPECT(at_byte<int>(c10::Scalar(0.5), 0) == 0 && at_byte<int>(c10::Scalar(1), 0) == 1);
  EXPECT(at_byte<int>(c10::Scalar(UINT64_MAX), 0) == 2 && at_byte<int>(c10::Scalar(true), 0) == 4);
  EXPECT(at_byte<double>(c10::Scalar(c10::complex<double>(1, 2)), 24) == 2);
  EXPECT(!c10::SymInt(-(int64_t(1) << 62)).is_heap_allocated() && !c10::SymInt::check_range(-(int64_t(1) << 62) - 1));

  Tensor tensor = at::detail::empty_cpu({}, c10::kDouble);
  c10::TensorImpl& impl = *tensor.unsafeGetTensorImpl();
  c10::IListRef<Tensor> list{c10::ArrayRef<Tensor>(&tensor, 1)};
  EXPECT(at_byte<size_t>(list, 8) == 1 && at_byte<int>(list, 16) == 0);
  EXPECT(at_byte<uint64_t>(impl, 8) == (uint64_t(1) << 32 | 1) && at_byte<uint8_t>(impl, tail + 109) == 0x41);
  impl.set_wrapped_number(true);
  EXPECT(at_byte<uint8_t>(impl, tail + 109) == 0xc1);
  impl.set_custom_sizes_strides(c10::TensorImpl::SizesStridesPolicy::CustomSizes);
  EXPECT((at_byte<uint8_t>(impl, tail + 110) >> 2 & 3) == 2);
  const c10::DataPtr& data = impl.storage().data_ptr();
  EXPECT(at_byte<c10::DeleterFnPtr>(data, 8) == data.get_deleter() && at_byte<uint16_t>(data, 24) == 0xff00);

  size_t flags = sizeof(c10::AutogradState) == 1 ? 0 : sizeof(c10::AutogradState) - 8;
  EXPECT((at_byte<uint8_t>(c10::AutogradState(false, true, false, false), flags) & 15) == 0b0010);
  EXPECT((at_byte<uint8_t>(c10::AutogradState(true, false, true, true), flags) & 15) == 0b1101);

  EXPECT(slot(&c10::intrusive_ptr_target::release_resources) == 2 && slot(&c10::Error::what_without_backtrace) == 3);
  EXPECT(slot(&c10::Allocator::allocate) == 2 && slot(&c10::Allocator::raw_deleter) == 4);
  EXPECT(slot(&c10::WarningHandler::process) == 2);
  check_python_twin_slots<c10::intrusive_ptr_target>();

  auto op = torch::jit::findOperatorFor({"aten::add", "Tensor"});
  auto& dispatched = std::get<0>(op->op_);
  EXPECT(at_byte<void*>(*op, 0) == &dispatched.handle_.operatorDef_->op);
  EXPECT(reinterpret_cast<char*>(&dispatched.op_) - reinterpret_cast<char*>(op.get()) == 16);
  EXPECT(at_byte<void*>(*op, 40) == reinterpret_cast<void*>(dispatched.op_.op_._M_invoker));

  std::printf(failures ? "layouts differ\n" : "layouts agree\n");
  return failures != 0;
}
