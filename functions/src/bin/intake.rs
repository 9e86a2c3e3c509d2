// The SDK's futures exceed the default recursion limit.
#![recursion_limit = "256"]

fn main() -> Result<(), lambda_runtime::Error> {
    addonkeeper_functions::serve(addonkeeper_engine::handlers::intake)
}
