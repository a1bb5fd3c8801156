<?xml version="1.0" encoding="UTF-8"?>
<sbml xmlns="http://www.sbml.org/sbml/level3/version2/core" level="3" version="2">
  <model id="zirconium_icrp" name="Zirconium, ICRP model" substanceUnits="percent" timeUnits="day" extentUnits="percent">
    <notes>
      <body xmlns="http://www.w3.org/1999/xhtml">
        <p>Zirconium after ingestion, in percent of the dose, which starts in the stomach.</p>
        <p>Equations from Appendix A.1 of Hug S (2014). From low-dimensional model selection to high-dimensional inference: tailoring Bayesian methods to biological dynamical systems. Thesis, Technische Universität München.</p>
        <p>Rates from its Table 7.1. The model is that of ICRP Publications 56 (1989) and 67 (1993).</p>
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
      <species id="cortical" name="Cortical bone surface, z2" compartment="body" initialAmount="0" substanceUnits="percent" hasOnlySubstanceUnits="true" boundaryCondition="false" constant="false"/>
      <species id="tissue" name="Other tissues, z3" compartment="body" initialAmount="0" substanceUnits="percent" hasOnlySubstanceUnits="true" boundaryCondition="false" constant="false"/>
      <species id="bladder" name="Urinary bladder contents, z4" compartment="body" initialAmount="0" substanceUnits="percent" hasOnlySubstanceUnits="true" boundaryCondition="false" constant="false"/>
      <species id="upper_colon" name="Upper large intestine, z5" compartment="body" initialAmount="0" substanceUnits="percent" hasOnlySubstanceUnits="true" boundaryCondition="false" constant="false"/>
      <species id="lower_colon" name="Lower large intestine, z6" compartment="body" initialAmount="0" substanceUnits="percent" hasOnlySubstanceUnits="true" boundaryCondition="false" constant="false"/>
      <species id="urine" name="Urine, z7" compartment="body" initialAmount="0" substanceUnits="percent" hasOnlySubstanceUnits="true" boundaryCondition="false" constant="false"/>
      <species id="feces" name="Feces, z8" compartment="body" initialAmount="0" substanceUnits="percent" hasOnlySubstanceUnits="true" boundaryCondition="false" constant="false"/>
      <species id="stomach" name="Stomach, z9" compartment="body" initialAmount="100" substanceUnits="percent" hasOnlySubstanceUnits="true" boundaryCondition="false" constant="false"/>
      <species id="intestine" name="Small intestine, z10" compartment="body" initialAmount="0" substanceUnits="percent" hasOnlySubstanceUnits="true" boundaryCondition="false" constant="false"/>
      <species id="trabecular" name="Trabecular bone surface, z11" compartment="body" initialAmount="0" substanceUnits="percent" hasOnlySubstanceUnits="true" boundaryCondition="false" constant="false"/>
    </listOfSpecies>
    <listOfParameters>
      <parameter id="plasma_to_cortical" name="θ1, plasma to cortical" value="0.69" units="per_day" constant="true"/>
      <parameter id="plasma_to_tissue" name="θ2, plasma to tissue" value="1.39" units="per_day" constant="true"/>
      <parameter id="bladder_to_urine" name="θ3, bladder to urine" value="12" units="per_day" constant="true"/>
      <parameter id="upper_colon_to_lower_colon" name="θ4, upper colon to lower colon" value="1.8" units="per_day" constant="true"/>
      <parameter id="lower_colon_to_feces" name="θ5, lower colon to feces" value="1" units="per_day" constant="true"/>
      <parameter id="stomach_to_intestine" name="θ6, stomach to intestine" value="24" units="per_day" constant="true"/>
      <parameter id="intestine_to_plasma" name="θ7, intestine to plasma" value="0.06" units="per_day" constant="true"/>
      <parameter id="intestine_to_upper_colon" name="θ8, intestine to upper colon" value="6" units="per_day" constant="true"/>
      <parameter id="plasma_to_trabecular" name="θ13, plasma to trabecular" value="0.69" units="per_day" constant="true"/>
      <parameter id="cortical_to_bladder" name="θ14, cortical to bladder" value="5.78e-05" units="per_day" constant="true"/>
      <parameter id="cortical_to_upper_colon" name="θ15, cortical to upper colon" value="1.16e-05" units="per_day" constant="true"/>
      <parameter id="tissue_to_bladder" name="θ16, tissue to bladder" value="0.083" units="per_day" constant="true"/>
      <parameter id="tissue_to_upper_colon" name="θ17, tissue to upper colon" value="0.0165" units="per_day" constant="true"/>
      <parameter id="trabecular_to_bladder" name="θ18, trabecular to bladder" value="5.78e-05" units="per_day" constant="true"/>
      <parameter id="trabecular_to_upper_colon" name="θ19, trabecular to upper colon" value="1.16e-05" units="per_day" constant="true"/>
    </listOfParameters>
    <listOfReactions>
      <reaction id="v1" name="From plasma to cortical" reversible="false">
        <listOfReactants>
          <speciesReference species="plasma" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="cortical" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> plasma_to_cortical </ci>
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
      <reaction id="v13" name="From plasma to trabecular" reversible="false">
        <listOfReactants>
          <speciesReference species="plasma" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="trabecular" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> plasma_to_trabecular </ci>
              <ci> plasma </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v14" name="From cortical to bladder" reversible="false">
        <listOfReactants>
          <speciesReference species="cortical" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="bladder" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> cortical_to_bladder </ci>
              <ci> cortical </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v15" name="From cortical to upper colon" reversible="false">
        <listOfReactants>
          <speciesReference species="cortical" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="upper_colon" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> cortical_to_upper_colon </ci>
              <ci> cortical </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v16" name="From tissue to bladder" reversible="false">
        <listOfReactants>
          <speciesReference species="tissue" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="bladder" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> tissue_to_bladder </ci>
              <ci> tissue </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v17" name="From tissue to upper colon" reversible="false">
        <listOfReactants>
          <speciesReference species="tissue" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="upper_colon" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> tissue_to_upper_colon </ci>
              <ci> tissue </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v18" name="From trabecular to bladder" reversible="false">
        <listOfReactants>
          <speciesReference species="trabecular" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="bladder" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> trabecular_to_bladder </ci>
              <ci> trabecular </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="v19" name="From trabecular to upper colon" reversible="false">
        <listOfReactants>
          <speciesReference species="trabecular" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="upper_colon" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> trabecular_to_upper_colon </ci>
              <ci> trabecular </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
    </listOfReactions>
  </model>
</sbml>
