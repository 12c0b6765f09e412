//! Moving a model to a device. It needs no Python and no other test module, so the GPU suite can include it.

#[path = "written.rs"]
pub mod written;

use opforge::{Device, Tensor};
use serde_json::json;
use written::{Archive, node, tensor};

/// The model has a baked-in device, a factory with none, and a tied weight that each call adds to.
pub fn check_moved_model(device: Device) {
    let add = |op, a, b, sum| node(op, &[("self", tensor(a)), ("other", tensor(b))], sum);
    let size = ("size", json!({"as_ints": [2]}));
    let archive = Archive::of(vec![
        node("aten.ones.default", &[size.clone(), ("device", json!({"as_device": {"type": "cpu"}}))], "ones"),
        node("aten.zeros.default", &[size], "zeros"),
        add("aten.add_.Tensor", "w", "ones", "grown"),
        add("aten.add.Tensor", "zeros", "tied", "sum"),
        add("aten.mul.Tensor", "x", "sum", "product"),
        node("aten.sub.Tensor", &[("self", json!({"as_int": 1})), ("other", tensor("product"))], "y"),
    ]);
    let (program, x) = (archive.load().unwrap(), Tensor::from_slice(&[10f32, 100.0], 2).unwrap());
    let values = |y: Tensor| y.to(Device::Cpu).unwrap().to_vec::<f32>().unwrap();
    assert_eq!(values(program.run(&[&x]).unwrap().into_tensor().unwrap()), [-19.0, -299.0]);

    let program = program.to(device).unwrap();
    let y = program.run(&[&x.to(device).unwrap()]).unwrap().into_tensor().unwrap();
    assert_eq!((program.device(), y.device(), y.shape()), (device, device, vec![2]));
    assert_eq!(program.run(&[&x]).is_ok(), device == Device::Cpu);
    if device != Device::Meta {
        assert_eq!(values(y), [-29.0, -399.0]);
    }
}
