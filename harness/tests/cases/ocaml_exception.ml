(* OCaml raises by setting sp and jumping to a handler in a live frame. *)
exception Stop
let[@inline never] rec build n = if n = 0 then raise Stop else n :: build (n - 1)
let () = (try ignore (build 3) with Stop -> ()); (try ignore (int_of_string "x") with Failure _ -> ()); Gc.minor (); print_endline "done"
