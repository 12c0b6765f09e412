//! `.npy` and safetensors, as NumPy and Hugging Face write and read them.

use crate::common::{assert_error, run_python};
use opforge::ErrorKind::{self, Format};
use opforge::io::*;
use opforge::prelude::*;
use std::fs;

#[test]
fn numpy_files_survive_a_round_trip() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let cases = "
import numpy as np, itertools
base = np.arange(24).reshape(2, 3, 4)
forms = dict(c=base, fortran=np.asfortranarray(base), scalar=np.array(5), empty=np.zeros((2, 0)), line=base.ravel())
arrays = {f'{form}-{code}-{order == \">\"}': (array * (1 + 2j) if code[0] == 'c' else array).astype(order + code)
    for (form, array), code, order in itertools.product(forms.items(), 'b1 u1 u2 u4 u8 i1 i2 i4 i8 f2 f4 f8 c8 c16'.split(), '<>')}
";
    let write = "for n, (name, array) in enumerate(arrays.items()): np.lib.format.write_array(open(name + '.npy', 'wb'), array, (n % 3 + 1, 0))";
    run_python(&format!("{cases}{write}"), folder.path());
    for path in Vec::from_iter(fs::read_dir(&folder)?.map(|entry| entry.unwrap().path())) {
        write_npy(path.with_extension("ours"), &read_npy(&path)?)?;
    }
    let fortran = read_npy(folder.path().join("fortran-i2-True.npy"))?;
    assert_eq!((fortran.shape(), fortran.to_vec::<i16>()?), (vec![2, 3, 4], (0..24).collect()));
    let check = "print(sum(np.array_equal(b := np.load(name + '.ours'), a) and b.dtype == a.dtype.newbyteorder('<') for name, a in arrays.items()))";
    assert_eq!(run_python(&format!("{cases}{check}"), folder.path()).trim(), "140");
    Ok(())
}

#[test]
fn safetensors_files_survive_a_round_trip() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let cases = "
import torch, safetensors.torch as st
dtypes = 'bool uint8 uint16 uint32 uint64 int8 int16 int32 int64 float16 bfloat16 float32 float64 float8_e4m3fn float8_e5m2'
tensors = {f'{name}.{n} \"é': t.to(getattr(torch, name)) for name in dtypes.split()
    for n, t in enumerate([torch.arange(3).view(1, 3), torch.tensor(2), torch.zeros(0, 2)])}
";
    run_python(&format!("{cases}st.save_file(tensors, 'theirs.safetensors', dict(note='x'))"), folder.path());
    let theirs = folder.path().join("theirs.safetensors");
    assert_eq!(read_safetensor(&theirs, "int16.0 \"é")?.to_vec::<i16>()?, [0, 1, 2]);
    assert_error(read_safetensor(&theirs, "absent"), ErrorKind::Value, &["no tensor \"absent\"", "45 names"]);
    write_safetensors(folder.path().join("ours.safetensors"), &read_safetensors(theirs)?)?;
    let check = "ours = st.load_file('ours.safetensors')
print(sum(ours[n].dtype == t.dtype and ours[n].double().equal(t.double()) for n, t in tensors.items()))";
    assert_eq!(run_python(&format!("{cases}{check}"), folder.path()).trim(), "45");
    Ok(())
}

#[test]
fn damaged_files_are_refused_by_name() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (npy, safetensors, x) =
        (folder.path().join("x.npy"), folder.path().join("x.safetensors"), Tensor::arange(4, ())?);
    write_npy(&npy, &x)?;
    write_safetensors(&safetensors, [("x", &x)])?;
    let (npy_bytes, safetensors_bytes) = (fs::read(&npy)?, fs::read(&safetensors)?);
    for length in 0..npy_bytes.len() {
        fs::write(&npy, &npy_bytes[..length])?;
        assert_error(read_npy(&npy), Format, &["x.npy"]);
    }
    for length in 0..safetensors_bytes.len() {
        fs::write(&safetensors, &safetensors_bytes[..length])?;
        assert_error(read_safetensors(&safetensors), Format, &["x.safetensors"]);
    }
    let script = "
import numpy as np
np.save('objects.npy', np.array([{}])); np.save('records.npy', np.zeros(1, 'i4,f4')); np.savez(open('zip.npy', 'wb'), 1)
np.lib.format.write_array_header_1_0(open('huge.npy', 'wb'), dict(descr='<f8', fortran_order=False, shape=(2**40, 2**40)))";
    run_python(script, folder.path());
    for (name, reason) in
        [("objects", "|O"), ("records", "a record"), ("zip", "zip archive"), ("huge", "truncated")]
    {
        assert_error(read_npy(folder.path().join(name).with_extension("npy")), Format, &[reason]);
    }
    assert_error(read_npy(folder.path().join("absent.npy")), ErrorKind::Io, &["absent.npy"]);
    Ok(())
}

#[test]
fn a_failed_write_leaves_the_old_file() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (path, x) = (folder.path().join("kept"), Tensor::ones([2], ())?);
    fs::write(&path, "old")?;
    assert_error(write_npy(&path, &x.to(DType::BFloat16)?), ErrorKind::Type, &["NumPy has no bfloat16"]);
    assert_error(
        write_safetensors(&path, [("a", &x), ("b", &x.to(Device::Meta)?)]),
        ErrorKind::Type,
        &["b: a meta"],
    );
    assert_error(write_safetensors(&path, [("a", &x), ("a", &x)]), ErrorKind::Value, &["twice"]);
    assert_eq!((fs::read_to_string(&path)?.as_str(), fs::read_dir(&folder)?.count()), ("old", 1));
    Ok(())
}
