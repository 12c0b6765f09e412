//! The example's scores are those of Hugging Face's tokenizer and eager PyTorch.

use std::path::Path;
use std::process::Command;

fn stdout(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn ranks_as_python_does() {
    let export = "scripts/cached_export.py scripts/export_models.py 2.16.0 torchvision==0.29.2 timm==1.0.32 transformers==5.27.1";
    let folder = stdout(Command::new("python3").args(export.split(' ')).current_dir("../.."));
    let recorded = std::fs::read(Path::new(folder.trim()).join("similarity.json")).unwrap();
    let mut expected: Vec<(String, f64)> = serde_json::from_slice(&recorded).unwrap();
    let mut example = Command::new(env!("CARGO_BIN_EXE_opforge-example-similarity"));
    let printed = stdout(example.arg(folder.trim()).args(expected.iter().map(|(sentence, _)| sentence)));
    expected.remove(0);
    expected.sort_by(|a, b| b.1.total_cmp(&a.1));
    assert_eq!(printed.lines().count(), expected.len());
    for (line, (sentence, score)) in printed.lines().zip(expected) {
        let (ours, ranked) = line.trim().split_once("  ").unwrap();
        assert!(
            ranked == sentence && (ours.parse::<f64>().unwrap() - score).abs() < 2e-4,
            "{line}, not {score}"
        );
    }
}
