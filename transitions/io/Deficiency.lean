/-! # Bounds on a Le Cam deficiency

This file needs Lean 4 and no library. To see what it proves, read as far as "The proof".
Numbers are exact rationals, and outcomes and parameters are counted from 0. Garblings are
rational too, which loses nothing: a linear program with rational data has a rational optimum. -/

/-- `sum n f` is `f 0 + f 1 + ... + f (n - 1)`. -/
def sum : Nat → (Nat → Rat) → Rat
  | 0, _ => 0
  | n + 1, f => sum n f + f n

/-- The total variation between two distributions on `m` outcomes. -/
def totalVariation (m : Nat) (P Q : Nat → Rat) : Rat :=
  sum m (fun y => (P y - Q y).abs) / 2

abbrev IsDistribution (m : Nat) (P : Nat → Rat) : Prop :=
  (∀ y < m, 0 ≤ P y) ∧ sum m P = 1

/-- A garbling turns each of `n` outcomes `x` into one of `m` outcomes `y`, with chance `G y x`. -/
abbrev IsGarbling (m n : Nat) (G : Nat → Nat → Rat) : Prop :=
  ∀ x < n, IsDistribution m (fun y => G y x)

/-- Two experiments on `k` parameters. Under θ, the source gives each of its `n` outcomes `x` with
chance `source x θ`, and the target each of its `m` outcomes `y` with chance `target y θ`. -/
structure Experiments where
  (n m k : Nat)
  (source target : Nat → Nat → Rat)

/-- How far the garbled source is from the target, under θ. -/
def error (e : Experiments) (G : Nat → Nat → Rat) (θ : Nat) : Rat :=
  totalVariation e.m (fun y => sum e.n fun x => G y x * e.source x θ) (fun y => e.target y θ)

/-- At its worst θ, some garbling errs by at most `upper`, and every one by at least `lower`. -/
def WorstCaseBetween (e : Experiments) (lower upper : Rat) : Prop :=
  (∃ G, IsGarbling e.m e.n G ∧ ∀ θ < e.k, error e G θ ≤ upper) ∧
  (∀ G, IsGarbling e.m e.n G → ∃ θ < e.k, lower ≤ error e G θ)

/-- The same, for the average error under a prior. -/
def WeightedBetween (e : Experiments) (prior : Nat → Rat) (lower upper : Rat) : Prop :=
  (∃ G, IsGarbling e.m e.n G ∧ sum e.k (fun θ => prior θ * error e G θ) ≤ upper) ∧
  (∀ G, IsGarbling e.m e.n G → lower ≤ sum e.k (fun θ => prior θ * error e G θ))

/-- The entries of a list, and of a list of rows. -/
def entry (values : List Rat) (i : Nat) : Rat := values.getD i 0
def table (rows : List (List Rat)) (i : Nat) : Nat → Rat := entry (rows.getD i [])

-- The claim goes here.

/-! ## The proof

Lean checks the rest. Up to "The certificate" it is the same in every file. -/

section Sums
variable {n m : Nat} {f g : Nat → Rat}

theorem sum_le (h : ∀ i < n, f i ≤ g i) : sum n f ≤ sum n g := by
  induction n <;> grind [sum]

theorem sum_congr (h : ∀ i < n, f i = g i) : sum n f = sum n g := by
  induction n <;> grind [sum]

theorem sum_zero : sum n (fun _ => 0) = 0 := by
  induction n <;> grind [sum]

theorem sum_add : sum n (fun i => f i + g i) = sum n f + sum n g := by
  induction n <;> grind [sum]

theorem sum_sub : sum n (fun i => f i - g i) = sum n f - sum n g := by
  induction n <;> grind [sum]

theorem mul_sum (c : Rat) : c * sum n f = sum n (fun i => c * f i) := by
  induction n <;> grind [sum]

theorem sum_mul (c : Rat) : sum n f * c = sum n (fun i => f i * c) := by
  induction n <;> grind [sum]

theorem sum_comm (f : Nat → Nat → Rat) :
    sum n (fun i => sum m fun j => f i j) = sum m (fun j => sum n fun i => f i j) := by
  induction n <;> simp [sum, sum_zero, sum_add, *]

/-- An average is at most any bound on its terms. -/
theorem average_le {c : Rat} (hf : IsDistribution n f) (h : ∀ i < n, g i ≤ c) :
    sum n (fun i => f i * g i) ≤ c := by
  have := sum_le fun i hi => Rat.mul_le_mul_of_nonneg_left (h i hi) (hf.1 i hi)
  rwa [← sum_mul, hf.2, Rat.one_mul] at this

theorem exists_largest (g : Nat → Rat) (n : Nat) : ∃ i < n + 1, ∀ j < n + 1, g j ≤ g i := by
  induction n with
  | zero => exact ⟨0, by grind⟩
  | succ n ih =>
    obtain ⟨i, _, _⟩ := ih
    by_cases g i ≤ g (n + 1)
    · exact ⟨n + 1, by grind⟩
    · exact ⟨i, by grind⟩

/-- Some term is at least the average. -/
theorem exists_average_le (hf : IsDistribution n f) :
    ∃ i < n, sum n (fun j => f j * g j) ≤ g i := by
  cases n with
  | zero => grind [sum]
  | succ n =>
    obtain ⟨i, hi, h⟩ := exists_largest g n
    exact ⟨i, hi, average_le hf h⟩

end Sums

/-- Payoffs in [0, p] tell two distributions apart by at most p times their total variation. -/
theorem payoff_le {m : Nat} {P Q u : Nat → Rat} {p : Rat} (h : sum m P = sum m Q)
    (hu : ∀ y < m, 0 ≤ u y ∧ u y ≤ p) :
    sum m (fun y => u y * Q y) - sum m (fun y => u y * P y) ≤ p * totalVariation m P Q := by
  have each : ∀ y < m, u y * Q y - u y * P y ≤ p / 2 * ((P y - Q y).abs + (Q y - P y)) := by
    intro y hy
    obtain ⟨h0, h1⟩ := hu y hy
    unfold Rat.abs
    split
    · have := Rat.mul_nonneg h0 ‹0 ≤ P y - Q y›
      grind
    · have := @Rat.mul_nonneg (p - u y) (Q y - P y) (by grind) (by grind)
      grind
  have all := sum_le each
  rw [sum_sub, ← mul_sum, sum_add, sum_sub, h, Rat.sub_self, Rat.add_zero] at all
  unfold totalVariation
  grind

/-- `garbling` attains the upper bound. The lower bound comes from a decision problem, in which
action `y` pays `payoff y θ`, prior included, and source outcome `x` earns at most `best x`. -/
structure Certificate where
  (garbling payoff : Nat → Nat → Rat)
  (prior best : Nat → Rat)

abbrev Certificate.ProvesLower (c : Certificate) (e : Experiments) (lower : Rat) : Prop :=
  IsGarbling e.n e.k e.source ∧ IsGarbling e.m e.k e.target ∧
  (∀ θ < e.k, ∀ y < e.m, 0 ≤ c.payoff y θ ∧ c.payoff y θ ≤ c.prior θ) ∧
  (∀ x < e.n, ∀ y < e.m, sum e.k (fun θ => c.payoff y θ * e.source x θ) ≤ c.best x) ∧
  lower ≤ sum e.k (fun θ => sum e.m fun y => c.payoff y θ * e.target y θ) - sum e.n c.best

theorem weak_duality {c : Certificate} {e : Experiments} {lower : Rat} {G : Nat → Nat → Rat}
    (h : c.ProvesLower e lower) (hG : IsGarbling e.m e.n G) :
    lower ≤ sum e.k (fun θ => c.prior θ * error e G θ) := by
  obtain ⟨hE, hF, hu, hbest, hlower⟩ := h
  have mass : ∀ θ < e.k, sum e.m (fun y => sum e.n fun x => G y x * e.source x θ)
      = sum e.m (fun y => e.target y θ) := by
    intro θ hθ
    rw [sum_comm, (hF θ hθ).2, ← (hE θ hθ).2]
    exact sum_congr fun x hx => by rw [← sum_mul, (hG x hx).2, Rat.one_mul]
  have gap := sum_le fun θ hθ => payoff_le (mass θ hθ) (hu θ hθ)
  have earned := sum_le fun x hx => average_le (hG x hx) (hbest x hx)
  have swap :
      sum e.k (fun θ => sum e.m fun y => c.payoff y θ * sum e.n fun x => G y x * e.source x θ) =
      sum e.n (fun x => sum e.m fun y => G y x * sum e.k fun θ => c.payoff y θ * e.source x θ) := by
    rw [sum_comm, sum_comm (n := e.n)]
    refine sum_congr fun y _ => ?_
    simp only [mul_sum]
    rw [sum_comm]
    exact sum_congr fun x _ => sum_congr fun θ _ => by grind
  rw [sum_sub, swap] at gap
  unfold error
  grind

/-- What the kernel computes: finitely many comparisons of rationals. -/
abbrev Certificate.Proves (c : Certificate) (e : Experiments) (weighted : Bool)
    (lower upper : Rat) : Prop :=
  IsDistribution e.k c.prior ∧ IsGarbling e.m e.n c.garbling ∧ c.ProvesLower e lower ∧
  if weighted then sum e.k (fun θ => c.prior θ * error e c.garbling θ) ≤ upper
  else ∀ θ < e.k, error e c.garbling θ ≤ upper

set_option synthInstance.maxSize 1024 in
instance (c : Certificate) (e weighted lower upper) :
    Decidable (c.Proves e weighted lower upper) := inferInstance

theorem soundness (c : Certificate) (e : Experiments) (weighted : Bool) (lower upper : Rat)
    (h : c.Proves e weighted lower upper) :
    if weighted then WeightedBetween e c.prior lower upper else WorstCaseBetween e lower upper := by
  obtain ⟨hprior, hgarbling, hlower, hupper⟩ := h
  cases weighted with
  | true => exact ⟨⟨_, hgarbling, hupper⟩, fun _ hG => weak_duality hlower hG⟩
  | false =>
    refine ⟨⟨_, hgarbling, hupper⟩, fun G hG => ?_⟩
    obtain ⟨θ, hθ, h⟩ := exists_average_le (g := error e G) hprior
    exact ⟨θ, hθ, Rat.le_trans (weak_duality hlower hG) h⟩
