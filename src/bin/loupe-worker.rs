fn main() {
    let _ = wasm_bindgen::JsValue::from_str("x");
}
