<?xml version="1.0" encoding="UTF-8"?>
<sbml xmlns="http://www.sbml.org/sbml/level3/version2/core" level="3" version="2">
  <model id="zirconium_hmgu" name="Zirconium, HMGU model" substanceUnits="percent" timeUnits="day" extentUnits="percent">
    <notes>
      <body xmlns="http://www.w3.org/1999/xhtml">
        <p>Zirconium after ingestion, in percent of the dose, which starts in the stomach.</p>
        <p>Equations from Appendix A.1 of Hug S (2014). From low-dimensional model selection to high-dimensional inference: tailoring Bayesian methods to biological dynamical systems. Thesis, Technische Universität München.</p>
        <p>Rates from its Table A.1. The model is Greiter M, Giussani A, Höllriegl V, Li W, Oeh U (2011). Human biokinetic data and a new compartmental model of zirconium. Science of the Total Environment 409, 3701–3710.</p>
      </body>
    </notes>
    <listOfUnitDefinitions>
      <unitDefinition id="day">
        <listOfUnits>
          <unit kind="second" exponent="1" scale="0" multiplier="86400"/>
        </listOfUnits>
      </unitDefinition>
      <unitDefinition id="percent">
        <listOfUnits>
          <unit kind="dimensionless" exponent="1" scale="-2" multiplier="1"/>
        </listOfUnits>
      </unitDefinition>
      <unitDefinition id="per_day">
        <listOfUnits>
          <unit kind="second" exponent="-1" scale="0" multiplier="86400"/>
        </listOfUnits>
      </unitDefinition>
    </listOfUnitDefinitions>
    <listOfCompartments>
      <compartment id="body" name="Body" spatialDimensions="3" size="1" units="litre" constant="true"/>
    </listOfCompartments>
    <listOfSpecies>
      <species id="plasma" name="Transfer compartment (blood plasma), z1" compartment="body" initialAmount="0" substanceUnits="percent" hasOnlySubstanceUnits="true" boundaryCondition="false" constant="false"/>
      <species id="bone" name="Bone, z2" compartment="body" initialAmount="0" substanceUnits="percent" hasOnlySubstanceUnits="true" boundaryCondition="false" constant="false"/>
      <species id="tissue" name="Other tissues, z3" compartment="body" initialAmount="0" substanceUnits="percent" hasOnlySubstanceUnits="true" boundaryCondition="false" constant="false"/>
      <species id="bladder" name="Urinary bladder contents, z4" compartment="body" initialAmount="0" substanceUnits="percent" hasOnlySubstanceUnits="true" boundaryCondition="false" constant="false"/>
      <species id="upper_colon" name="Upper large intestine, z5" compartment="body" initialAmount="0" substanceUnits="percent" hasOnlySubstanceUnits="true" boundaryCondition="false" constant="false"/>
      <species id="lower_colon" name="Lower large intestine, z6" compartment="body" initialAmount="0" substanceUnits="percent" hasOnlySubstanceUnits="true" boundaryCondition="false" constant="false"/>
      <species id="urine" name="Urine, z7" compartment="body" initialAmount="0" substanceUnits="percent" hasOnlySubstanceUnits="true" boundaryCondition="false" constant="false"/>
      <species id="feces" name="Feces, z8" compartment="body" initialAmount="0" substanceUnits="percent" hasOnlySubstanceUnits="true" boundaryCondition="false" constant="false"/>
      <species id="stomach" name="Stomach, z9" compartment="body" initialAmount="100" substanceUnits="percent" hasOnlySubstanceUnits="true" boundaryCondition="false" constant="false"/>
      <species id="intestine" name="Small intestine, z10" compartment="body" initialAmount="0" substanceUnits="percent" hasOnlySubstanceUnits="true" boundaryCondition="false" constant="false"/>
    </listOfSpecies>
    <listOfParameters>
      <parameter id="plasma_to_bone" name="θ1, plasma to bone" value="0.08" units="per_day" constant="true"/>
      <parameter id="plasma_to_tissue" name="θ2, plasma to tissue" value="1.48" units="per_day" constant="true"/>
      <parameter id="bladder_to_urine" name="θ3, bladder to urine" value="9.54" units="per_day" constant="true"/>
      <parameter id="upper_colon_to_lower_colon" name="θ4, upper colon to lower colon" value="1.28" units="per_day" constant="true"/>
      <parameter id="lower_colon_to_feces" name="θ5, lower colon to feces" value="1.03" units="per_day" constant="true"/>
      <parameter id="stomach_to_intestine" name="θ6, stomach to intestine" value="37.43" units="per_day" constant="true"/>
      <parameter id="intestine_to_plasma" name="θ7, intestine to plasma" value="0.19" units="per_day" constant="true"/>
      <parameter id="intestine_to_upper_colon" name="θ8, intestine to upper colon" value="41.86" units="per_day" constant="true"/>
      <parameter id="plasma_to_bladder" name="θ9, plasma to bladder" value="0.2" units="per_day" constant="true"/>
      <parameter id="plasma_to_upper_colon" name="θ10, plasma to upper colon" value="0.0028" units="per_day" constant="true"/>
      <parameter id="bone_to_plasma" name="θ11, bone to plasma" value="3.57e-05" units="per_day" constant="true"/>
      <parameter id="tissue_to_plasma" name="θ12, tissue to plasma" value="0.27" units="per_day" constant="true"/>
    </listOfParameters>
    <listOfReactions>
      <reaction id="v1" name="From plasma to bone" reversible="false">
        <listOfReactants>
          <speciesReference species="plasma" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="bone" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> plasma_to_bone </ci>
              <ci> plasma </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v2" name="From plasma to tissue" reversible="false">
        <listOfReactants>
          <speciesReference species="plasma" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="tissue" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> plasma_to_tissue </ci>
              <ci> plasma </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v3" name="From bladder to urine" reversible="false">
        <listOfReactants>
          <speciesReference species="bladder" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="urine" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> bladder_to_urine </ci>
              <ci> bladder </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v4" name="From upper colon to lower colon" reversible="false">
        <listOfReactants>
          <speciesReference species="upper_colon" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="lower_colon" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> upper_colon_to_lower_colon </ci>
              <ci> upper_colon </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v5" name="From lower colon to feces" reversible="false">
        <listOfReactants>
          <speciesReference species="lower_colon" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="feces" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> lower_colon_to_feces </ci>
              <ci> lower_colon </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v6" name="From stomach to intestine" reversible="false">
        <listOfReactants>
          <speciesReference species="stomach" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="intestine" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> stomach_to_intestine </ci>
              <ci> stomach </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v7" name="From intestine to plasma" reversible="false">
        <listOfReactants>
          <speciesReference species="intestine" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="plasma" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> intestine_to_plasma </ci>
              <ci> intestine </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v8" name="From intestine to upper colon" reversible="false">
        <listOfReactants>
          <speciesReference species="intestine" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="upper_colon" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> intestine_to_upper_colon </ci>
              <ci> intestine </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v9" name="From plasma to bladder" reversible="false">
        <listOfReactants>
          <speciesReference species="plasma" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="bladder" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> plasma_to_bladder </ci>
              <ci> plasma </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v10" name="From plasma to upper colon" reversible="false">
        <listOfReactants>
          <speciesReference species="plasma" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="upper_colon" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> plasma_to_upper_colon </ci>
              <ci> plasma </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v11" name="From bone to plasma" reversible="false">
        <listOfReactants>
          <speciesReference species="bone" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="plasma" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> bone_to_plasma </ci>
              <ci> bone </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v12" name="From tissue to plasma" reversible="false">
        <listOfReactants>
          <speciesReference species="tissue" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="plasma" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> tissue_to_plasma </ci>
              <ci> tissue </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
    </listOfReactions>
  </model>
</sbml>
